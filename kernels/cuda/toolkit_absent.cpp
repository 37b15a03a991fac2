#include "kernels/cuda/cublas_search.h"

namespace samebits::cuda {

Survey survey_devices() {
  const std::string cause =
#include "embedded/why_no_cuda.inc"
      ;
  return {.obstacle = {.reason = "samebits was built without CUDA: " + cause,
                       .remedy = "put the nvcc of a CUDA 12 or 13 toolkit on PATH, and build "
                                 "samebits afresh"}};
}

CublasChoice find_cublas(const Folders& /*first*/, std::optional<std::size_t> /*device*/) {
  return {.obstacle = survey_devices().obstacle};
}

std::string toolkit_version() { return ""; }

}  // namespace samebits::cuda
