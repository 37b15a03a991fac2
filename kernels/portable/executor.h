// Where tasks run: the CPU, a CUDA device, or the tests' simulation of one.
#pragma once

#include <memory>
#include <utility>

#include "core/guard.h"
#include "kernels/portable/task.h"

namespace samebits::portable {

class Executor {
 public:
  virtual ~Executor() = default;
  // The tensor's whole storage, where tasks can reach it. Never null.
  virtual std::shared_ptr<std::byte> place(const Tensor& tensor) = 0;
  // Makes what tasks wrote to the placed storage visible in the tensor.
  virtual void fetch(const std::byte* placed, const Tensor& tensor) = 0;
  // Returns when the task is done.
  virtual void run(const Task& task) = 0;
};

// Throws Unsupported for an 8-bit float.
Storage storage_of(Format format);
Format format_of(Storage storage);

// A tensor on an executor, in its own layout.
class Placed {
 public:
  Placed(Executor& executor, Tensor tensor);

  // The first element.
  [[nodiscard]] void* data() const;
  // Throws Unsupported beyond View::kMostDimensions dimensions that cannot be merged.
  [[nodiscard]] View view() const;
  // Of a tensor with two dimensions.
  [[nodiscard]] Matrices matrix() const;
  [[nodiscard]] Tensor fetch() const;

 private:
  Executor* executor_;
  Tensor tensor_;
  std::shared_ptr<std::byte> memory_;
};

// A tensor for tasks to write to, between guard bytes.
class Output : public Placed {
 public:
  Output(Executor& executor, Guarded memory)
      : Placed(executor, memory.tensor()), memory_(std::move(memory)) {}
  // Contiguous, and marked as unwritten.
  Output(Executor& executor, Format format, const Shape& shape)
      : Output(executor, Guarded::blank_like(Tensor(format, shape))) {}

  // Adds any stray or missing write to `outputs`, and returns the tensor.
  Tensor checked(std::string_view name, Tensors& outputs) const;
  // The same, adding the tensor too.
  void deliver(const std::string& name, Tensors& outputs) const;
  // As an operation's one output, "out".
  [[nodiscard]] Tensors delivered() const;

 private:
  Guarded memory_;
};

}  // namespace samebits::portable
