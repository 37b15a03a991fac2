// Everything that nvcc compiles. Each function works on the current device, and may return before
// the device has finished.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "kernels/cuda/atomic_sum.h"

namespace samebits::cuda {

[[nodiscard]] cudaError_t launch(const portable::Task& task, cudaStream_t stream = nullptr);
[[nodiscard]] cudaError_t launch(const AtomicSum& task);

// Fails if this program holds no code that the device and its driver can run.
[[nodiscard]] cudaError_t load_kernels();

struct CubSum {
  const void* terms = nullptr;  // dense rows
  void* totals = nullptr;
  bool float64 = false;  // else float32
  int rows = 0;
  int length = 0;
  const int* row_starts = nullptr;  // rows + 1 of them
};

// As in CUB: with null `scratch`, this only sets `scratch_bytes` to what it needs.
[[nodiscard]] cudaError_t launch(const CubSum& sum, void* scratch, std::size_t& scratch_bytes);

// 100000 * major + 100 * minor + patch
int cub_version();

}  // namespace samebits::cuda
