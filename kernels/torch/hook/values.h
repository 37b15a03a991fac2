// PyTorch's operators, arguments and results as plain values, and back.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "core/operator_call.h"

namespace samebits::hook {

Operator operator_of(const c10::OperatorHandle& handle);

// Whether the operator may write to this argument, whether or not its schema says so.
bool is_changed(const c10::FunctionSchema& schema, std::size_t index);

// Whether it has strided memory of its own, on the CPU or a CUDA device, in a known format.
bool is_plain(const at::Tensor& tensor);

// Tensors on the CPU are shared unless `copy` is set. Throws Unsupported unless all are plain.
Value value_of(const c10::IValue& value, const c10::Argument& argument, bool copy);
// `after` is the arguments, once the call has returned `returned`.
Results results_of(const c10::FunctionSchema& schema, const torch::jit::Stack& after,
                   const torch::jit::Stack& returned);

// Each tensor is a new one on its operand's device, with the same strides and alignment.
c10::IValue ivalue_of(const Value& value, const c10::Argument& argument);

}  // namespace samebits::hook
