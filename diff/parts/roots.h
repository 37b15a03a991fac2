// Keeps the roots among the differences of all processes.
#pragma once

#include "diff/parts/pairing.h"

namespace samebits::diff {

struct PairOutcome {
  const Pairing* pairing;
  Outcome outcome;  // a `process` in it is empty, or names a worker
};

// Drops what another process's root explains, folds one cause that shows in several, puts the first
// difference first, and names the processes.
Outcome gather(std::vector<PairOutcome> pairs);

}  // namespace samebits::diff
