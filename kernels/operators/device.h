// Where an operator runs: within PyTorch, or on an executor of the suites.
#pragma once

#include <cstddef>

#include "kernels/operators/abi.h"
#include "kernels/portable/task.h"

namespace samebits::operators {

class Device {
 public:
  virtual ~Device() = default;
  // Sets `data` and `handle`. The memory lasts until the call has ended.
  virtual void allocate(Array& array) = 0;
  // The same for a contiguous array, which gets these elements.
  virtual void upload(Array& array, const void* from) = 0;
  // From the array's first element on, once the tasks before have finished.
  virtual void download(const Array& array, void* to, std::size_t bytes) = 0;
  // Tasks take effect in order.
  virtual void run(const portable::Task& task) = 0;
  virtual portable::Draw draw() = 0;
};

}  // namespace samebits::operators
