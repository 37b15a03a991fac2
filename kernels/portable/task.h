#pragma once

#include <variant>

#include "kernels/portable/adam.h"
#include "kernels/portable/map.h"
#include "kernels/portable/matmul.h"
#include "kernels/portable/random.h"
#include "kernels/portable/serial.h"
#include "kernels/portable/sum.h"

namespace samebits::portable {

// What a processor must be able to do. Each task defines its result bit for bit. All but the first
// two consist of `slots()` parts that do not meet, and `run<Real>(slot)` does one.
using Task = std::variant<SumPass, Matmul, Map, Dropout, Uniform, Variates, Integers, Adam, Scan,
                          Mix, Unpool>;

template <class Chosen>
bool in_double(const Chosen& task) {
  return task.out.storage == Storage::float64;
}

inline bool in_double(const Map& task) { return task.in_double(); }

// Calls run(the task's own type, a zero of the type that it computes in).
template <class Run>
void visit_task(const Task& task, Run run) {
  std::visit(
      [&](const auto& chosen) {
        if (in_double(chosen)) {
          run(chosen, double{});
        } else {
          run(chosen, float{});
        }
      },
      task);
}

}  // namespace samebits::portable
