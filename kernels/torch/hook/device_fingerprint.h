// The hash and the sketch of core/fingerprint_definition.h, computed where the tensor is by ATen's
// own operators, so that no CUDA toolkit is needed and only the result reaches the host.
// This has never run on a GPU. The tests run it on CPU tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include "core/calls_abi.h"

namespace samebits::hook {

// Of a tensor that is not empty. The sketch is the host's but for the order of its additions.
// It works on at most `piece` elements at a time, in about 20 bytes for each.
//
// It runs on the device's current stream, after the work that is already there, and waits for it.
// So that stream must not be under capture. No observer sees its calls.
calls::Summary summary_on_device(const calls::View& view, calls::Wants wants, at::Device device,
                                 std::int64_t piece = std::int64_t{1} << 22);

}  // namespace samebits::hook
