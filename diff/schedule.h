// Step counts, rates, the optimizer's options and the loss scale. Drift does not move them.
#pragma once

#include "diff/ledger.h"

namespace samebits::diff {

// After the carried state, whose loss may explain a rate.
void compare_schedules(Ledger& ledger, const Steps& steps);

// Whether one formula, evaluated by two libraries in float32 or better, could give both.
bool are_one_rate(double a, double b);

// `expected` is what the other side has, or would have, at that point.
Difference schedule_difference(const Steps& steps, const Items& items, std::size_t blamed,
                               double found, double expected);

}  // namespace samebits::diff
