#pragma once

#include <string_view>

#include "kernels/cpu/runners.h"
#include "kernels/portable/executor.h"

namespace samebits::cpu {

// Runs tasks in the tensors' own memory, with one instruction set and up to `threads` threads.
class Executor : public portable::Executor {
 public:
  Executor(std::string_view isa, int threads)
      : loops_(loops_for(isa)), team_(fresh_threads(threads)) {}

  std::shared_ptr<std::byte> place(const Tensor& tensor) override {
    return {std::make_shared<Tensor>(tensor), tensor.storage().data()};
  }
  void fetch(const std::byte* /*placed*/, const Tensor& /*tensor*/) override {}
  void run(const portable::Task& task) override { run_task(task, loops_, team_); }

 private:
  Loops loops_;
  Team team_;
};

}  // namespace samebits::cpu
