// The decision of `samebits check`.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "reports/compare/findings.h"

namespace samebits {

struct GateOptions {
  bool strict = false;  // known findings and `unproven` fail too
  bool allow_untested_gpu = false;
  const Report* baseline = nullptr;  // if given, only what got worse or went missing fails
};

struct BaselineCounts {
  std::size_t compared = 0;      // results judged both then and now, on the same inputs
  std::size_t changed_bits = 0;  // those of them that have other bits and fail nothing
};

struct Gate {
  std::vector<Finding> failures;
  std::vector<Finding> in_baseline;  // would fail, but the baseline has them too
  std::vector<Finding> tolerated;    // known, unproven, requested or waived
  std::optional<BaselineCounts> baseline;

  [[nodiscard]] bool passed() const { return failures.empty(); }
};

// `known` must outlive the result.
Gate check(const Report& report, const KnownFindings& known, const GateOptions& options);

}  // namespace samebits
