// Compares where one run ends with where the other resumes, when they share no step.
#pragma once

#include "diff/history.h"
#include "diff/ledger.h"

namespace samebits::diff {

struct Seam {
  Steps steps;          // the earlier run's last, and the resumed one's first
  const Step* closing;  // the earlier run's; may be null
  const History& earlier;
  const History& later;
};

// Counts and rates.
void compare_schedules_across(Ledger& ledger, const Seam& seam);
void compare_generators_across(Ledger& ledger, const Seam& seam);

}  // namespace samebits::diff
