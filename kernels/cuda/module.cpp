#include "kernels/cuda/module.h"

#include "kernels/cuda/launch.h"

namespace samebits::cuda {
namespace {

template <class Work>
const char* at_place(const Place& place, Work work) {
  auto* const stream = static_cast<cudaStream_t>(place.stream);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaError_t status = cudaSetDevice(place.gpu);
  if (status == cudaSuccess) status = cudaStreamIsCapturing(stream, &capture);
  // A replay would repeat the draws and indices of the capture.
  if (capture != cudaStreamCaptureStatusNone)
    return "portable kernels cannot be captured in a graph";
  if (status == cudaSuccess) status = work(stream);
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

const char* run(const Place& place, const portable::Task& task) {
  return at_place(place, [&](cudaStream_t stream) { return launch(task, stream); });
}

const char* copy(const Place& place, void* to, const void* from, std::size_t bytes) {
  return at_place(place, [&](cudaStream_t stream) {
    const cudaError_t status = cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
    return status == cudaSuccess ? cudaStreamSynchronize(stream) : status;
  });
}

}  // namespace

extern "C" const Module samebits_cuda_module{run, copy};

}  // namespace samebits::cuda
