// Which run of one trace is compared with which of the other, and what the pair is called.
#pragma once

#include "diff/difference.h"
#include "diff/parts/runs.h"

namespace samebits::diff {

struct Pairing {
  std::string name;               // empty if the traces have no other
  Both<std::optional<Run>> runs;  // a run that has no counterpart is alone

  [[nodiscard]] bool is_whole() const { return runs[0] && runs[1]; }
  // A's if it has one.
  [[nodiscard]] const Run& either() const { return runs[0] ? *runs[0] : *runs[1]; }
};

// Every run is in one at least. They are in A's order, and B's unpaired runs come last.
std::vector<Pairing> pair_runs(Both<std::vector<Run>> runs);

// "layers=2, lr=0.0123", with numbers cut to three digits.
std::string configuration_text(const Facts& configuration);

}  // namespace samebits::diff
