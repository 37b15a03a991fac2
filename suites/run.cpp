#include "suites/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <set>

#include "core/error.h"
#include "core/installation.h"
#include "kernels/cpu/discover.h"
#include "kernels/cuda/discover.h"
#include "kernels/simulated/models.h"
#include "kernels/torch/discover.h"
#include "suites/machine.h"
#include "suites/procedures/procedure.h"

namespace samebits {
namespace {

void append(Discovery& all, Discovery more, const std::vector<std::string>& rerun_arguments = {}) {
  for (BackendSpec& backend : more.backends) {
    backend.rerun_arguments = rerun_arguments;
    all.backends.push_back(std::move(backend));
  }
  all.skips.insert(all.skips.end(), more.skips.begin(), more.skips.end());
}

// The default Python depends on who runs the command, so only a chosen one is repeated.
std::vector<std::string> python_arguments(const std::optional<std::string>& python) {
  if (!python) return {};
  return {"--python", torch_python(python)};
}

void append_own_kernels(Discovery& all, const std::optional<std::string>& python) {
  append(all, discover_cpu_kernels());
  append(all, discover_cuda_kernels([&] { return torch_cublas_folders(python); }));
  for (BackendSpec& backend : all.backends) {
    if (backend.family == "cublas") backend.rerun_arguments = python_arguments(python);
  }
}

void record_backends(RunRecord& run, const Discovery& found, const Runner& runner) {
  run.backends = runner.backends();
  run.skips = found.skips;
  run.skips.insert(run.skips.end(), runner.skips().begin(), runner.skips().end());
}

Discovery discover(const RunOptions& options) {
  Discovery asked_for;
  for (const std::string& fault : std::set(options.planted.begin(), options.planted.end())) {
    append(asked_for, {.backends = {planted_backend(fault)}}, {"--plant", fault});
  }
  std::set<std::string_view> models;
  for (const std::string& name : options.simulated) {
    const GpuModel& model = gpu_model_named(name);
    if (!models.insert(model.name).second) continue;
    append(asked_for, {.backends = simulated_backends(model)},
           {"--simulate", std::string(model.name)});
  }
  Discovery all;
  if (options.selection.may_want("torch-")) {
    append(all, discover_torch(options.python), python_arguments(options.python));
  }
  append_own_kernels(all, options.python);
  all.backends.insert(all.backends.end(), asked_for.backends.begin(), asked_for.backends.end());
  return all;
}

// Long cases are too dear to recheck against MPFR, and a run may hold no others. These short ones
// exercise each fast path, and throw if MPFR disagrees.
void recheck_fast_references() {
  const Case ordinary;
  Random random("recheck");
  const auto draw = [&](const Shape& shape) { return ordinary.draw(Data::wide, shape, random); };
  for (const Call& call : {Call{"sum", {{"x", draw({4099})}}},
                           Call{"softmax", {{"x", ordinary.draw(Data::ordinary, {67}, random)}}},
                           Call{"matmul", {{"a", draw({9, 67})}, {"b", draw({67, 33})}}}}) {
    const Expectation rechecked(call);
  }
}

}  // namespace

RunRecord run_suites(const RunOptions& options, const Progress& progress) {
  // A preloaded library may have turned on flush-to-zero. Threads started from here inherit this.
  std::fesetenv(FE_DFL_ENV);
  const auto start = std::chrono::steady_clock::now();
  RunRecord run{.name = options.name.empty() ? host_name() : options.name,
                .label = options.label,
                .started = utc_now(),
                .samebits_version = std::string(version()),
                .selection = options.selection.tier_name(),
                .filters = options.selection.filters(),
                .machine = machine_facts(),
                .environment = arithmetic_environment()};
  const std::vector<Case> cases = select_cases(options.selection);
  recheck_fast_references();
  const Discovery found = discover(options);
  Runner runner(select_backends(options.selection, found), options.patience);
  record_backends(run, found, runner);
  for (CaseRecord& record : runner.run(cases, progress)) run.cases.emplace_back(std::move(record));
  if (run.cases.empty() && std::ranges::none_of(run.skips, &Skip::broken)) {
    std::string message = "no selected backend has the operation of any selected case";
    for (const Skip& skip : run.skips)
      message += fmt::format("\n  ({} is skipped: {})", skip.family, skip.reason);
    throw Error(message);
  }

  std::set<std::string> judged;
  for (const CaseRecord& record : run.cases) {
    for (const Result& result : record.results) {
      if (result.outcome->status == Status::judged)
        judged.insert(result.backends.begin(), result.backends.end());
    }
  }
  std::vector<Description> tested;
  for (const BackendRecord& backend : run.backends) {
    if (judged.contains(backend.name)) tested.push_back(backend.description);
  }
  run.gpus = account_for_gpus(tested);
  run.mpfr_rechecks = mpfr_rechecks();
  run.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return run;
}

RunRecord examine_machine(Discovery torch, const std::optional<std::string>& python) {
  Discovery found = std::move(torch);
  append_own_kernels(found, python);
  RunRecord run{.machine = machine_facts()};
  record_backends(run, found, Runner(found.backends, RunOptions().patience));
  std::vector<Description> started;
  started.reserve(run.backends.size());
  for (const BackendRecord& backend : run.backends) started.push_back(backend.description);
  run.gpus = account_for_gpus(started);
  return run;
}

}  // namespace samebits
