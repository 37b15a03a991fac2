// The CUDA backends, and the GPUs that ought to have had one. docs/kernels.md has the rules.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "core/backend.h"

namespace samebits {

// The families "samebits-cuda", "cub", "cuda-atomic" and "cublas" on each usable device, and a
// Skip for whatever stands in the way, GPUs hidden on purpose included. `cublas_folders` says where
// to look for cuBLAS first, and is asked only if there is a usable device.
Discovery discover_cuda_kernels(
    const std::function<std::vector<std::filesystem::path>()>& cublas_folders = {});

// The GPUs that are physically present and meant for this process, given the descriptions of all
// backends that ran. Needs no driver. SAMEBITS_SYSTEM_ROOT replaces / for /sys, /proc and /dev.
std::vector<Gpu> account_for_gpus(const std::vector<Description>& tested);

}  // namespace samebits
