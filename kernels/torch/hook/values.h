// PyTorch's operators, arguments and results as plain values, and back.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include "core/operator_call.h"

namespace samebits::hook {

using Inputs = c10::ArrayRef<c10::IValue>;

Operator operator_of(const c10::OperatorHandle& handle);

// Whether the operator may write to this argument, whether or not its schema says so.
bool is_changed(const c10::FunctionSchema& schema, std::size_t index);

// The kind in unseen.h that keeps the tensor from being read. Empty if it has strided memory of its
// own, on the CPU or a CUDA device, in a known format.
std::string_view obstacle_of(const at::Tensor& tensor);
inline bool is_plain(const at::Tensor& tensor) { return obstacle_of(tensor).empty(); }

// Of a plain tensor's elements, or of the two parts of each.
Format format_of(at::ScalarType type);
at::ScalarType scalar_type_of(Format format);
// From a Python tensor's `_cdata`. Null is None.
c10::IValue tensor_at(c10::TensorImpl* address);

// While it lives, this thread's calls pass by autograd, autocast, tracers and modes.
c10::impl::ForceDispatchKeyGuard plain_dispatch();

// Tensors on the CPU are shared unless `copy` is set. A complex number becomes a tensor. These
// three throw Unsupported, with a kind of unseen.h, for what a Value cannot hold.
Value value_of(const c10::IValue& value, const c10::Argument& argument, bool copy);
// Only what the call may overwrite is copied.
Arguments arguments_of(const c10::FunctionSchema& schema, Inputs inputs);
// `after` is the arguments, once the call has returned `returned`.
Results results_of(const c10::FunctionSchema& schema, const torch::jit::Stack& after,
                   const torch::jit::Stack& returned);

// Each tensor is a new one on its operand's device, with the same strides and alignment.
c10::IValue ivalue_of(const Value& value, const c10::Argument& argument);

}  // namespace samebits::hook
