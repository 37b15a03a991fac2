#include "kernels/cuda/cublas_search.h"

namespace samebits::cuda {

Survey survey_devices() { return survey_by(worker_path()); }

CublasChoice find_cublas(const Folders& first, std::optional<std::size_t> device) {
  return choose_cublas(worker_path(), cublas_candidates(first, {SAMEBITS_TOOLKIT_LIBRARIES}),
                       device);
}

std::string toolkit_version() { return SAMEBITS_TOOLKIT_VERSION; }

}  // namespace samebits::cuda
