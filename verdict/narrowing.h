// What a result alone, with no kernel to question, shows of narrowed operands and sums.
#pragma once

#include <optional>

#include "verdict/expectation.h"

namespace samebits {

// `expectation` and `outputs` must outlive what is returned. `permitted` is the width to
// which a switch lets operands be narrowed, in any way.
Traits traits_of_result(const Expectation& expectation, const Tensors& outputs,
                        std::optional<Grid> permitted);

// A long float32 product's allowance covers TF32's errors. But if many outputs lie far closer to
// the product of narrowed operands than to the truth, the operands were narrowed.
std::optional<Judgement> hidden_narrowing(const Expectation& expectation, const Tensors& outputs);
// False where that is not worth asking, given the Euclidean norms of the errors and the truths.
bool may_hide_narrowing(const Call& call, double error, double truth);

}  // namespace samebits
