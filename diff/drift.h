// How far apart the two runs' parameters are, step by step.
#pragma once

#include "diff/readings.h"

namespace samebits::diff {

// Adds the step to `parting` and `drift`. Call it before the step is counted.
void add_drift(Compared& compared, const Steps& steps, bool is_last);

}  // namespace samebits::diff
