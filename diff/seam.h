// Compares where one run ends with where the other resumes, when they share no step.
#pragma once

#include "diff/history.h"
#include "diff/ledger.h"

namespace samebits::diff {

struct Seam {
  Steps steps;          // the earlier run's `end`, and the resumed one's `start`
  const Step* closing;  // the earlier run's; may be null
  const History& earlier;
  const History& later;
};

inline constexpr const char* kCompareWithUnbroken =
    "Compare the resumed run with one that was not interrupted.";

// Counts, rates, options and the loss scale.
void compare_schedules_across(Ledger& ledger, const Seam& seam);
// If the batch has another size, those that differ are listed apart.
void compare_generators_across(Ledger& ledger, const Seam& seam, bool is_resized);
// After the generators, which may explain data that starts again.
void compare_batches_across(Ledger& ledger, const Seam& seam);

}  // namespace samebits::diff
