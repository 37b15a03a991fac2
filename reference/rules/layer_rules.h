// More rules for reductions, normalisations, softmax and losses.
#pragma once

#include "reference/rule.h"

namespace samebits {

extern const Rule kNorm1Rule;

}  // namespace samebits
