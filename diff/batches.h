// The data that each step was given.
#pragma once

#include "diff/generators.h"

namespace samebits::diff {

// After the step's calls and generators, which may explain another batch.
void compare_batches(Ledger& ledger, Generators& generators, const Steps& steps);

// Of batches that hold other numbers of samples.
Difference batch_size_difference(const Steps& steps, const Both<std::int64_t>& samples);

}  // namespace samebits::diff
