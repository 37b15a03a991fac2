#include "kernels/cuda/discover.h"

#include "kernels/cuda/account.h"
#include "kernels/cuda/cublas_search.h"

namespace samebits {

Discovery discover_cuda_kernels(const std::function<cuda::Folders()>& cublas_folders) {
  const cuda::Machine machine = cuda::read_machine();
  Discovery discovery = cuda::backends_for(cuda::survey_devices(), [&](std::size_t device) {
    return cuda::find_cublas(cublas_folders ? cublas_folders() : cuda::Folders(), device);
  });
  // One build may serve a whole cluster, and a node without a GPU has no need of this worker.
  for (Skip& skip : discovery.skips) skip.broken = skip.broken && cuda::expects_cuda(machine);
  if (const std::optional<Skip> hidden = cuda::hidden_gpus(machine)) {
    discovery.skips.push_back(*hidden);
  }
  return discovery;
}

std::vector<Gpu> account_for_gpus(const std::vector<Description>& tested) {
  return cuda::account(cuda::read_machine(), tested, cuda::survey_devices);
}

}  // namespace samebits
