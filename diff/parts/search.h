// Ray Tune: whether the drivers proposed the same trials, and which side of a search is unseeded.
#pragma once

#include "diff/parts/pairing.h"

namespace samebits::diff {

// Adds the drivers' difference, if they have one, and says which trials left no record.
void compare_searches(const Both<const record::Trace*>& traces, Outcome& outcome);

// `outcome` is that of comparing these two trials. Says what is special to a trial.
void explain_trials(const Both<const Run*>& runs, Outcome& outcome);

}  // namespace samebits::diff
