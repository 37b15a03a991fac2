#pragma once

#include "doctor/diagnosis.h"
#include "kernels/torch/environment.h"
#include "suites/record.h"

namespace samebits::doctor {

// The Python that a run would test, and how far the search for its backends got.
class TestedPython {
 public:
  explicit TestedPython(const std::optional<std::string>& named);

  [[nodiscard]] const Discovery& discovery() const { return discovery_; }
  // Python, PyTorch, the compiler, the adapter and Ray. `run` has started the backends.
  [[nodiscard]] Checks checks(const RunRecord& run) const;

 private:
  [[nodiscard]] Check failed(const std::string& name) const;
  [[nodiscard]] Check python_check() const;
  [[nodiscard]] Check pytorch_check(const RunRecord& run) const;
  [[nodiscard]] Check adapter_check() const;

  std::optional<std::string> named_;
  std::string path_;
  std::string version_;  // empty if it does not run
  std::optional<pytorch::Installation> torch_;
  std::optional<pytorch::Unavailable> failure_;
  Discovery discovery_;
};

}  // namespace samebits::doctor
