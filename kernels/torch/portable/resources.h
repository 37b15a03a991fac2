// What the kernels borrow from PyTorch: its threads, its stream and its generators.
#pragma once

#include <ATen/core/Generator.h>

#include <utility>

#include "kernels/operators/abi.h"

namespace samebits::binding {

// With the threads, the GPU and the stream set.
operators::Services resources_of(c10::Device device);

// The seed and the number of the next draw. The n-th draw after seeding has as its number the n-th
// 64 bits of that seed's Mersenne Twister. So PyTorch's own state holds all that there is to save.
// Without a generator, every device uses the CPU's default one.
std::pair<std::uint64_t, std::uint64_t> next_draw(const at::Generator& given);

}  // namespace samebits::binding
