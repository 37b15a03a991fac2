#include "doctor/gpu_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "kernels/cuda/cublas_search.h"
#include "kernels/cuda/machine.h"
#include "kernels/torch/discover.h"
#include "reports/machines.h"

namespace samebits::doctor {
namespace {

Check driver_check(const cuda::Machine& machine) {
  if (!machine.driver_release.empty()) {
    return {"nvidia-driver", State::found, "release " + machine.driver_release};
  }
  // WSL and some containers show no kernel module.
  if (std::ranges::count(machine.cards, "nvidia", &cuda::Card::driver) > 0) {
    return {"nvidia-driver", State::found, "its release is not shown here"};
  }
  return {"nvidia-driver", State::missing, "none is loaded",
          "if this machine has an NVIDIA GPU, install the driver"};
}

Checks card_checks(const std::vector<Gpu>& gpus) {
  if (gpus.empty()) {
    return {{"gpu", State::missing, "Linux shows this process none",
             "if there should be one, check that this job or container was given it"}};
  }
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<const Gpu*>> alike;
  for (const Gpu& gpu : gpus) alike[{gpu.name, gpu.reason, gpu.remedy}].push_back(&gpu);
  Checks checks;
  for (const auto& [key, group] : alike) {
    const Gpu& gpu = *group.front();
    const std::string what = fmt::format("{} x {}", group.size(), gpu.name);
    checks.push_back(gpu.tested ? Check{"gpu", State::found, what}
                                : Check{"gpu", State::broken,
                                        fmt::format("{} would go untested: {}", what, gpu.reason),
                                        gpu.remedy});
  }
  return checks;
}

// The device on which a run tries cuBLAS: the first that our own kernels can use.
std::optional<std::size_t> first_device(const RunRecord& run) {
  const auto own = std::ranges::find(run.backends, cuda::kOwnFamily, &BackendRecord::family);
  if (own == run.backends.end()) return std::nullopt;
  return std::stoul(parts_of(*own).device.substr(std::string_view("cuda").size()));
}

Check cublas_check(const RunRecord& run, const std::optional<std::string>& python) {
  const cuda::CublasChoice cublas =
      cuda::find_cublas(torch_cublas_folders(python), first_device(run));
  if (cublas.obstacle.exists()) {
    return {"cublas-library", State::missing, cublas.obstacle.reason, cublas.obstacle.remedy};
  }
  return {"cublas-library", State::found,
          fmt::format("cuBLAS {}, {}", cublas.version, cublas.path)};
}

}  // namespace

Checks gpu_checks(const RunRecord& run, const std::optional<std::string>& python) {
  Checks checks = card_checks(run.gpus);
  checks.insert(checks.begin(), driver_check(cuda::read_machine()));
  checks.push_back(cublas_check(run, python));
  return checks;
}

}  // namespace samebits::doctor
