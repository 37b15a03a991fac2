// Every rule. Each is defined, with the derivation of its allowance, in a file of this folder.
#pragma once

#include "reference/roundoff.h"
#include "reference/rule.h"

namespace samebits {

extern const Rule kAdamRule;
extern const Rule kApplyMaskRule;
extern const Rule kConvolutionRule;
extern const Rule kCrossEntropyRule;
extern const Rule kCumsumRule;
extern const Rule kErfRule;
extern const Rule kExpRule;
extern const Rule kGeluRule;
extern const Rule kLayerNormBackwardRule;
extern const Rule kLayerNormRule;
extern const Rule kLogRule;
extern const Rule kLogSoftmaxBackwardRule;
extern const Rule kLogSoftmaxRule;
extern const Rule kLogSumExpRule;
extern const Rule kMeanRule;
extern const Rule kNllLossBackwardRule;
extern const Rule kNllLossRule;
extern const Rule kNormRule;
extern const Rule kProductRule;
extern const Rule kRsqrtRule;
extern const Rule kScatterAddRule;
extern const Rule kSigmoidRule;
extern const Rule kSiluRule;
extern const Rule kSoftmaxRule;
extern const Rule kSqrtRule;
extern const Rule kSumRule;
extern const Rule kTanhRule;
extern const Rule kVarianceRule;

// The allowance of the mean of `values`, for the rules that end in one.
Allowance mean_allowance(std::span<const double> values, double mean, const Roundoff& roundoff);

}  // namespace samebits
