// Draws that differ because of how two devices hand random numbers to elements.
#pragma once

#include "diff/rounding.h"

namespace samebits::diff {

// Of two random calls whose draws or generator states differ. If the devices explain that, it makes
// `difference` a `state` of cause `rng-layout`, with its detail, remedy and figures.
bool explain_layout(const Both<MadeCall>& calls, Difference& difference);

}  // namespace samebits::diff
