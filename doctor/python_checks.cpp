#include "doctor/python_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "fleet/fleet.h"
#include "kernels/torch/cache.h"
#include "kernels/torch/compile.h"
#include "kernels/torch/discover.h"
#include "reports/machines.h"
#include "reports/text.h"

namespace samebits::doctor {
namespace {

using Failure = pytorch::Unavailable::Kind;

// Empty if that Python lacks the package, or does not run.
std::string version_in(const std::string& python, std::string_view package) {
  try {
    return fact(pytorch::ask(pytorch::script_command(python, {"about"})).facts, package);
  } catch (const Error&) {
    return "";
  }
}

// With an adapter in the cache a run needs none, so its lack alone breaks nothing.
Check compiler_check() {
  try {
    return {"compiler", State::found, pytorch::compiler_version()};
  } catch (const pytorch::Unavailable& cause) {
    return {"compiler", State::missing, cause.what(), cause.remedy()};
  }
}

Check ray_check(const std::vector<std::string>& pythons) {
  std::vector<std::string> tried;
  for (const std::string& python : pythons) {
    if (python.empty() || std::ranges::count(tried, python) > 0) continue;
    const std::string release = version_in(python, "ray");
    if (!release.empty())
      return {"ray", State::found, fmt::format("Ray {}, in {}", release, python)};
    tried.push_back(python);
  }
  return {"ray", State::missing, "it is not installed for " + listed(tried),
          "only samebits fleet needs it: pip install ray"};
}

}  // namespace

TestedPython::TestedPython(const std::optional<std::string>& named)
    : named_(named), path_(torch_python(named)), version_(version_in(path_, "python")) {
  try {
    torch_ = pytorch::locate(path_);
    discovery_ = discover_torch_in(path_);
  } catch (const pytorch::Unavailable& cause) {
    failure_ = cause;
  }
}

// A run does without a PyTorch that is simply not there, unless it was asked for by name.
Check TestedPython::failed(const std::string& name) const {
  const bool harmless = failure_->kind() == Failure::absent && !named_;
  return {name, harmless ? State::missing : State::broken, failure_->what(), failure_->remedy()};
}

Check TestedPython::python_check() const {
  if (version_.empty() && failure_) return failed("python");
  return {"python", State::found, fmt::format("Python {}, {}", version_, path_)};
}

Check TestedPython::pytorch_check(const RunRecord& run) const {
  if (!torch_ || (failure_ && failure_->kind() != Failure::adapter_failed))
    return failed("pytorch");
  const std::string blas = blas_of(run);
  return {"pytorch", State::found,
          fmt::format("PyTorch {}{}, built {}, in {}", torch_->version,
                      blas.empty() ? "" : " with " + blas,
                      torch_->cuda.empty() ? "without CUDA" : "for CUDA " + torch_->cuda,
                      torch_->package.string())};
}

Check TestedPython::adapter_check() const {
  if (failure_) return failed("adapter");
  return {"adapter", State::found, pytorch::Cache(*torch_).adapter().string()};
}

Checks TestedPython::checks(const RunRecord& run) const {
  return {python_check(), pytorch_check(run), compiler_check(), adapter_check(),
          ray_check(fleet::pythons_for_ray(named_))};
}

}  // namespace samebits::doctor
