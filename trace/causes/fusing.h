// Replays calls that only multiply and add, to tell which of their products were fused.
#pragma once

#include <optional>
#include <string>

#include "core/call.h"

namespace samebits::causes {

// Each gives the value of kFusedProducts, or nothing if no model gives the bits.
std::optional<std::string> fusing_of_uniform(const Tensor& draws, double from, double to);
// Of a call of the rule `sgd`.
std::optional<std::string> fusing_of_sgd(const Call& call, const Tensors& outputs);

}  // namespace samebits::causes
