#include "reference/rules/rules.h"

#include <fmt/format.h>

#include <map>

#include "core/error.h"
#include "reference/pointwise/rules.h"
#include "reference/rules/attention/attention.h"
#include "reference/rules/layer_rules.h"
#include "reference/rules/optimizer.h"
#include "reference/rules/pooling.h"

namespace samebits {

const Rule& rule_for(std::string_view operation) {
  static const std::map<std::string_view, const Rule*> rules = with_pointwise_rules({
      {"adagrad", &kAdagradRule},
      {"adam", &kAdamRule},
      {"adamw", &kAdamRule},
      {"apply_mask", &kApplyMaskRule},
      {"attention", &kAttentionRule},
      {"attention_backward", &kAttentionBackwardRule},
      {"avg_pool", &kAvgPoolRule},
      {"avg_pool_backward", &kAvgPoolBackwardRule},
      {"conv", &kConvolutionRule},
      {"cross_entropy", &kCrossEntropyRule},
      {"cumsum", &kCumsumRule},
      {"distance_loss", &kDistanceLossRule},
      {"distance_loss_backward", &kDistanceLossBackwardRule},
      {"dot", &kProductRule},
      {"erf", &kErfRule},
      {"exp", &kExpRule},
      {"gelu", &kGeluRule},
      {"layer_norm", &kLayerNormRule},
      {"layer_norm_backward", &kLayerNormBackwardRule},
      {"log", &kLogRule},
      {"log_softmax", &kLogSoftmaxRule},
      {"log_softmax_backward", &kLogSoftmaxBackwardRule},
      {"logit_loss", &kLogitLossRule},
      {"logsumexp", &kLogSumExpRule},
      {"matmul", &kProductRule},
      {"max_pool_backward", &kMaxPoolBackwardRule},
      {"mean", &kMeanRule},
      {"nll_loss", &kNllLossRule},
      {"nll_loss_backward", &kNllLossBackwardRule},
      {"norm", &kNormRule},
      {"norm1", &kNorm1Rule},
      {"normalisation", &kLayerNormRule},
      {"normalisation_gain_gradient", &kNormalisationGainGradientRule},
      {"normalisation_input_gradient", &kNormalisationInputGradientRule},
      {"probability_loss", &kProbabilityLossRule},
      {"probability_loss_backward", &kProbabilityLossBackwardRule},
      {"rms_norm", &kLayerNormRule},
      {"rsqrt", &kRsqrtRule},
      {"scatter_add", &kScatterAddRule},
      {"sgd", &kSgdRule},
      {"sigmoid", &kSigmoidRule},
      {"silu", &kSiluRule},
      {"softmax", &kSoftmaxRule},
      {"softmax_backward", &kSoftmaxBackwardRule},
      {"sqrt", &kSqrtRule},
      {"std", &kVarianceRule},
      {"stored_sum", &kStoredSumRule},
      {"sum", &kSumRule},
      {"tanh", &kTanhRule},
      {"var", &kVarianceRule},
  });
  if (const auto found = rules.find(operation); found != rules.end()) return *found->second;
  std::string names;
  for (const auto& [name, rule] : rules) names += fmt::format(" {}", name);
  throw Error(fmt::format("there is no rule for '{}'; there are rules for:{}", operation, names));
}

}  // namespace samebits
