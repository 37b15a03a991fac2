#pragma once

#include "verdict/expectation.h"

namespace samebits {

// Expectation::judge, and what else a result shows by itself: hidden narrowing, and a matrix unit.
Assessment assess_result(Expectation& expectation, const Tensors& outputs, const Traits& traits);

}  // namespace samebits
