// PyTorch's versions and switches, read without Python: a C++ program has none, and in a Python one
// torch.compile would trace the reading.
#pragma once

#include <string>

#include "core/backend.h"

namespace samebits::hook {

// Of "cpu" or "cuda:N", with the keys of docs/pytorch.md. CUDA's part has never run on a GPU.
Description describe_device(const std::string& device);

}  // namespace samebits::hook
