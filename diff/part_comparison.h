// Compares one Part of each trace.
#pragma once

#include <algorithm>

#include "diff/difference.h"
#include "record/trace_file.h"

namespace samebits::diff {

struct Side {
  const record::Trace* trace;
  const record::StoredPart* part;
  std::vector<std::int64_t> handovers;  // the steps after which another process took the run over

  // As the process that took it counts.
  [[nodiscard]] std::int64_t own_number(std::int64_t step) const {
    const auto next = std::ranges::lower_bound(handovers, step);
    return next == handovers.begin() ? step : step - *std::prev(next);
  }
};

// It has one Compared. Every `process` in it is left empty.
Outcome compare_parts(const Both<Side>& sides);

}  // namespace samebits::diff
