// Hands one call of an operator to libsamebits, and its results back to PyTorch.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <string>

#include "kernels/operators/abi.h"

namespace samebits::binding {

using torch::jit::Stack;

struct Attempt {
  operators::Reply::Outcome outcome = operators::Reply::Outcome::done;
  std::string subject;  // of a gap
};

// If it is done, the results have replaced the arguments on the stack. Otherwise it is as it was.
// A bad call throws, as it would in PyTorch.
Attempt run_kernel(const c10::FunctionSchema& schema, int kernel, Stack& stack);

// The tensors in a value, those of a list too.
template <class Visit>
void for_each_tensor(const c10::IValue& value, Visit visit) {
  if (value.isTensor() && value.toTensor().defined()) visit(value.toTensor());
  if (!value.isList()) return;
  for (const c10::IValue& item : value.toListRef()) {
    if (item.isTensor() && item.toTensor().defined()) visit(item.toTensor());
  }
}

// Resizes `out` if it must, and copies the result there.
void deliver(const at::Tensor& result, const at::Tensor& out);

}  // namespace samebits::binding
