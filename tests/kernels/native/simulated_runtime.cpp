#include "tests/kernels/native/simulated_runtime.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "kernels/cuda/launch.h"
#include "tests/kernels/native/simulated_gpu.h"

namespace samebits {
namespace {

template <class Real>
void sum_rows(const cuda::CubSum& sum) {
  const auto* const terms = static_cast<const Real*>(sum.terms);
  for (int row = 0; row < sum.rows; ++row) {
    static_cast<Real*>(sum.totals)[row] =
        std::accumulate(terms + sum.row_starts[row], terms + sum.row_starts[row + 1], Real{0});
  }
}

}  // namespace

test::SimulatedRuntime& test::simulated_runtime() {
  static SimulatedRuntime runtime;
  return runtime;
}

cudaError_t cuda::launch(const portable::Task& task, cudaStream_t /*stream*/) {
  test::simulate(task, {.blocks = 2, .threads = 4});
  return cudaSuccess;
}

cudaError_t cuda::launch(const AtomicSum& task) {
  test::simulate(task, {.blocks = 2, .threads = 2, .reversed = true});
  return cudaSuccess;
}

cudaError_t cuda::launch(const CubSum& sum, void* scratch, std::size_t& scratch_bytes) {
  scratch_bytes = 1;
  if (scratch != nullptr) (sum.float64 ? sum_rows<double> : sum_rows<float>)(sum);
  return cudaSuccess;
}

cudaError_t cuda::load_kernels() { return test::simulated_runtime().kernel_status; }
int cuda::cub_version() { return 300001; }

}  // namespace samebits

namespace {

using samebits::test::simulated_runtime;

template <class T, class Status>
Status give(T* to, T value, Status status) {
  *to = value;
  return status;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's names are not ours
const char* cudaGetErrorString(cudaError_t /*status*/) { return "simulated failure"; }
const char* cudaGetErrorName(cudaError_t /*status*/) { return "cudaErrorSimulated"; }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, 13000, cudaSuccess); }
cudaError_t cudaDeviceSynchronize() { return simulated_runtime().kernel_status; }

cudaError_t cudaDriverGetVersion(int* version) {
  return give(version, simulated_runtime().driver_version, cudaSuccess);
}

cudaError_t cudaGetDeviceCount(int* count) {
  return give(count, static_cast<int>(simulated_runtime().capabilities.size()),
              simulated_runtime().start_status);
}

cudaError_t cudaSetDevice(int device) {
  return device < std::ssize(simulated_runtime().capabilities) ? cudaSuccess
                                                               : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  std::ranges::copy("Simulated", properties->name);
  properties->major = simulated_runtime().capabilities.at(device) / 10;
  properties->minor = simulated_runtime().capabilities.at(device) % 10;
  properties->pciBusID = 0x3b + device;
  properties->multiProcessorCount = 132;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  ++simulated_runtime().allocations;
  return give(memory, bytes == 0 ? nullptr : std::malloc(bytes), cudaSuccess);
}

cudaError_t cudaFree(void* memory) {
  --simulated_runtime().allocations;
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind /*kind*/) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
