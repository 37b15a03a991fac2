#include "kernels/cuda/launch.h"

namespace samebits::cuda {
namespace {

constexpr Index kMostBlocks = 4096;  // enough to fill any GPU; each takes job after job

struct GpuThread {
  Index index;
  Index count;
  Index block;
  Index blocks;

  __device__ void barrier() const { __syncthreads(); }

  template <class Real>
  __device__ void add_shared(Real* total, Real term) const {
    atomicAdd(total, term);
  }

  __device__ void add_global(double* total, double term) const { atomicAdd(total, term); }

  // On global memory, float32 atomicAdd flushes subnormals whatever the compiler is told (PTX ISA,
  // "atom"), which would be a finding on every healthy GPU. Comparing bits also ends on a NaN.
  __device__ void add_global(float* total, float term) const {
    auto* const bits = reinterpret_cast<unsigned*>(total);
    unsigned seen = 0;
    unsigned expected = 0;
    do {
      expected = seen;
      seen = atomicCAS(bits, expected, __float_as_uint(__uint_as_float(expected) + term));
    } while (seen != expected);
  }
};

// Without it, each thread would copy the whole task to its local memory.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define SAMEBITS_SHARED_BY_ALL __grid_constant__
#else
#define SAMEBITS_SHARED_BY_ALL
#endif

template <class Real, class Task>
__global__ void __launch_bounds__(kSlots) entry(const SAMEBITS_SHARED_BY_ALL Task task) {
  __shared__ typename Kernel<Task, Real>::Shared shared;
  run_jobs<Real>(task, shared, GpuThread{threadIdx.x, blockDim.x, blockIdx.x, gridDim.x});
}

template <class Real, class Task>
cudaError_t launch_as(const Task& task, cudaStream_t stream = nullptr) {
  const auto blocks = static_cast<unsigned>(lesser(Kernel<Task, Real>::jobs(task), kMostBlocks));
  if (blocks == 0) return cudaSuccess;  // an empty grid is an error
  entry<Real, Task><<<blocks, static_cast<unsigned>(kSlots), 0, stream>>>(task);
  return cudaGetLastError();
}

}  // namespace

cudaError_t launch(const portable::Task& task, cudaStream_t stream) {
  cudaError_t status = cudaSuccess;
  portable::visit_task(task, [&](const auto& chosen, auto zero) {
    status = launch_as<decltype(zero)>(chosen, stream);
  });
  return status;
}

cudaError_t launch(const AtomicSum& task) {
  return task.out.storage == portable::Storage::float64 ? launch_as<double>(task)
                                                        : launch_as<float>(task);
}

cudaError_t load_kernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, entry<float, portable::SumPass>);
}

}  // namespace samebits::cuda
