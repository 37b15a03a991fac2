// More rules for reductions, normalisations, softmax and losses.
#pragma once

#include "reference/rule.h"

namespace samebits {

extern const Rule kDistanceLossBackwardRule;
extern const Rule kDistanceLossRule;
extern const Rule kLogitLossRule;
extern const Rule kNorm1Rule;
extern const Rule kNormalisationGainGradientRule;
extern const Rule kNormalisationInputGradientRule;
extern const Rule kProbabilityLossBackwardRule;
extern const Rule kProbabilityLossRule;
extern const Rule kSoftmaxBackwardRule;
extern const Rule kStoredSumRule;

}  // namespace samebits
