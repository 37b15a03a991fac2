// The operations of docs/operations.md, by section.
#pragma once

#include <optional>

#include "core/call.h"
#include "kernels/torch/adapter/device.h"
#include "kernels/torch/adapter/host.h"

namespace samebits::adapter {

// These return nothing for another section's operation.
std::optional<Tensors> run_function(const Call& call, const Device& device);
std::optional<Tensors> run_random(const Call& call, const Device& device);

Tensors run_adam(const Call& call, const Device& device, const Host& host);
Tensors train_mlp(const Call& call, const Device& device);
Tensors run_program(const Call& call, const Device& device);
Tensors rerun_operator(const Call& call);

}  // namespace samebits::adapter
