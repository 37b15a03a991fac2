// Stands in for the CUDA runtime and CUB, as their manuals describe them, so that the code
// that calls them can run without a GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

namespace samebits::test {

struct SimulatedRuntime {
  int driver_version = CUDART_VERSION;
  cudaError_t start_status = cudaSuccess;
  cudaError_t kernel_status = cudaSuccess;  // of loading or finishing any kernel
  std::vector<int> capabilities{120};       // one for each device
  int allocations = 0;                      // not yet freed
};

SimulatedRuntime& simulated_runtime();

}  // namespace samebits::test
