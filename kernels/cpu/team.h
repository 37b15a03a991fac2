// The threads that share a task.
#pragma once

#include <algorithm>

#include "kernels/portable/view.h"

namespace samebits::cpu {

struct Team {
  using Job = void (*)(void* context, int thread, int threads);

  int size = 1;
  // The least work that is worth a thread of its own, in additions of one element.
  portable::Index grain = 1;
  // Calls the job on up to `threads` threads at once.
  void (*run)(const Team& team, Job job, void* context, int threads) = nullptr;
  const void* own = nullptr;  // for `run`

  [[nodiscard]] int threads_for(portable::Index work) const {
    return static_cast<int>(std::clamp<portable::Index>(work / grain, 1, size));
  }

  // Calls part(begin, end) for ranges that cover `count` items, which are `work` in all.
  template <class Part>
  void share(portable::Index count, portable::Index work, Part part) const {
    if (count <= 0) return;
    const auto threads = static_cast<int>(std::min<portable::Index>(threads_for(work), count));
    if (threads == 1) return part(0, count);
    auto each = [&](int thread, int all) {
      part(count * thread / all, count * (thread + 1) / all);
    };
    run(
        *this,
        [](void* context, int thread, int all) {
          (*static_cast<decltype(each)*>(context))(thread, all);
        },
        &each, threads);
  }
};

// Threads that are started for each task. They split even small ones, so that short cases put the
// threads to the test too.
Team fresh_threads(int size);

}  // namespace samebits::cpu
