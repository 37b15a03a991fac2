// Tensors and arguments in the terms of core/calls_abi.h.
#pragma once

#include "core/calls_abi.h"
#include "kernels/torch/hook/values.h"

namespace samebits::hook {

// It lasts until the tensor is changed. Nothing if its values cannot be read.
std::optional<calls::View> view_of(const at::Tensor& tensor);
// One Datum, or one for each item of a list. They last as long as the value.
void add_data(const c10::IValue& value, std::size_t slot, std::vector<calls::Datum>& data);

calls::Services reading_services();

}  // namespace samebits::hook
