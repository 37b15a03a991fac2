// Pooling. Every tensor has five dimensions: batch, channel, depth, height and width.
#pragma once

#include "reference/rule.h"
#include "reference/rules/windows.h"

namespace samebits {

// "avg_pool" takes `x`, and "avg_pool_backward" takes `grad`. Both take slidings, and the
// attributes `count_padding` and `divisor`.
extern const Rule kAvgPoolRule;
extern const Rule kAvgPoolBackwardRule;
// "max_pool_backward" takes `grad` and `index`, each with a channel's elements in one dimension,
// and the attribute `size` for that dimension of the result.
extern const Rule kMaxPoolBackwardRule;

}  // namespace samebits
