// Machines with the same hardware, software and settings should give the same bits.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "reports/compare/members.h"

namespace samebits {

// Twins that do not. This is no verdict: each result is judged against the reference alone.
struct OddTwins {
  // If `outnumbered`, those that differ from most of their twins, and alike. Else all the twins.
  std::vector<std::size_t> runs;
  bool outnumbered = false;
  std::size_t twins = 0;        // all that were compared, these included
  std::vector<Member> results;  // the first run's that differ

  [[nodiscard]] std::vector<std::string> cases() const;
  [[nodiscard]] std::vector<std::string> backends() const;
};

// Results that may change from run to run are left out. The answer points into the report.
std::vector<OddTwins> odd_twins_of(const Report& report);

}  // namespace samebits
