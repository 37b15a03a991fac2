#include "doctor/diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "core/installation.h"
#include "doctor/gpu_checks.h"
#include "doctor/python_checks.h"
#include "kernels/cpu/isa.h"
#include "kernels/cuda/survey.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "suites/run.h"

namespace samebits::doctor {
namespace {

Check installation_check() {
  const std::filesystem::path prefix = worker_directory().parent_path().parent_path();
  const std::string toolkit = cuda::toolkit_version();
  std::vector<std::filesystem::path> parts{prefix / "lib/libsamebits.so",
                                           worker_directory() / "samebits-cpu-worker",
                                           worker_directory() / "samebits-simulated-worker",
                                           data_directory() / "core",
                                           data_directory() / "fleet/driver.py",
                                           data_directory() / "kernels/torch/adapter",
                                           data_directory() / "kernels/torch/worker.py"};
  if (!toolkit.empty()) parts.emplace_back(cuda::worker_path());

  std::vector<std::string> lost;
  for (const std::filesystem::path& part : parts) {
    if (std::error_code ignored; !exists(part, ignored))
      lost.push_back(part.lexically_relative(prefix));
  }
  if (!lost.empty()) {
    return {"installation", State::broken,
            fmt::format("{} lacks {}", prefix.string(), listed(lost)),
            "build or install samebits again"};
  }
  return {"installation", State::found,
          fmt::format("samebits {}, built {}, in {}", version(),
                      toolkit.empty() ? "without CUDA" : "with CUDA " + toolkit, prefix.string())};
}

Checks machine_checks(const Facts& machine) {
  std::vector<std::string_view> isas;
  for (const cpu::Isa& isa : cpu::supported_isas()) isas.push_back(isa.name);
  const std::string os = fact(machine, "os");
  return {{"system", State::found,
           fmt::format("{}, glibc {}, MPFR {}", os.empty() ? "Linux" : os, fact(machine, "glibc"),
                       fact(machine, "mpfr"))},
          {"cpu", State::found,
           fmt::format("{}, {}, usable cores: {}", fact(machine, "cpu"),
                       fact(machine, "architecture"), fact(machine, "cores"))},
          {"instruction-sets", State::found, fmt::format("{}", fmt::join(isas, ", "))}};
}

Checks backend_checks(const RunRecord& run) {
  std::map<std::string, std::vector<std::string>> by_family;
  for (const BackendRecord& backend : run.backends) {
    by_family[backend.family].push_back(backend.name.substr(backend.family.size() + 1));
  }
  Checks checks;
  checks.reserve(by_family.size() + run.skips.size());
  for (const auto& [family, names] : by_family) {
    checks.push_back({family, State::found,
                      fmt::format("{}: {}", counted(names.size(), "backend"), listed(names, 6))});
  }
  for (const Skip& skip : run.skips) {
    checks.push_back(
        {skip.family, skip.broken ? State::broken : State::missing, skip.reason, skip.remedy});
  }
  return checks;
}

}  // namespace

std::vector<std::string> Diagnosis::names_of(State state) const {
  std::vector<std::string> names;
  for (const Check& check : checks) {
    if (check.state == state && std::ranges::count(names, check.name) == 0)
      names.push_back(check.name);
  }
  return names;
}

Diagnosis diagnose(const std::optional<std::string>& python) {
  const TestedPython tested(python);
  const RunRecord run = examine_machine(tested.discovery(), python);
  Diagnosis diagnosis{.checks = {installation_check()}, .label = label_of(run)};
  for (const Checks& checks : {machine_checks(run.machine), tested.checks(run),
                               gpu_checks(run, python), backend_checks(run)}) {
    diagnosis.checks.insert(diagnosis.checks.end(), checks.begin(), checks.end());
  }
  for (const BackendRecord& backend : run.backends) diagnosis.backends.push_back(backend.name);
  return diagnosis;
}

}  // namespace samebits::doctor
