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
  // Tasks and copies take effect in order. A copy is complete when it returns.
  virtual void run(const portable::Task& task) = 0;
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  virtual portable::Draw draw() = 0;
};

}  // namespace samebits::operators
