// The decision of `samebits check`.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <vector>

#include "reports/compare/findings.h"
#include "reports/gate/changes.h"
#include "reports/gate/selector.h"
#include "reports/gate/twins.h"

namespace samebits {

struct GateOptions {
  bool strict = false;  // PyTorch's known findings, `unproven` and odd twins fail too
  bool allow_untested_gpu = false;
  const Report* baseline = nullptr;  // if given, only what got worse or went missing fails
  const Policy* policy = nullptr;
  // The report is to become the baseline, so only what no baseline excuses fails.
  bool accept = false;
  std::chrono::sys_days today =
      std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
};

struct Gate {
  // Each finding is in one of these. Its `run` may be kNoRun.
  std::vector<Finding> failures;
  std::vector<Finding> accepted;     // would fail, but for `accept`
  std::vector<Finding> in_baseline;  // would fail, but the baseline has them too
  std::vector<Finding> in_policy;    // would fail, but the policy lists or tolerates them
  std::vector<Finding> tolerated;    // known, unproven, requested or waived

  std::size_t inexcusable = 0;  // the failures that no baseline excuses
  bool accepting = false;
  std::optional<BaselineChanges> baseline;
  std::vector<OddTwins> twins;
  std::vector<PolicyNote> policy_notes;  // the most urgent first

  [[nodiscard]] bool passed() const { return failures.empty(); }
};

// The result points into `report` and `known`.
Gate check(const Report& report, const KnownFindings& known, const GateOptions& options);

}  // namespace samebits
