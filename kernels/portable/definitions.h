// The formulas (definitions.inc) for scalars, and what they need to know of the tasks.
#pragma once

#include <utility>

#include "kernels/portable/arithmetic.h"

// X(name, inputs, evaluation), for each function that a Map can apply.
#define SAMEBITS_FORMULAS(X)                 \
  X(copy, 1, native)                         \
  X(add, 3, native)                          \
  X(multiply, 2, native)                     \
  X(multiply_three, 3, native)               \
  X(divide, 2, native)                       \
  X(square_root, 1, native)                  \
  X(add_product, 4, native)                  \
  X(add_quotient, 4, native)                 \
  X(blend, 4, native)                        \
  X(scaled_difference, 3, native)            \
  X(subtract_twice, 3, native)               \
  X(lerp, 3, native)                         \
  X(truncated_quotient, 2, native)           \
  X(truncated_remainder, 2, native)          \
  X(floored_quotient, 2, native)             \
  X(floored_remainder, 2, native)            \
  X(larger, 2, native)                       \
  X(smaller, 2, native)                      \
  X(clamp, 3, native)                        \
  X(choose_at_most, 4, native)               \
  X(keep_between, 4, native)                 \
  X(leak, 3, native)                         \
  X(absolute, 1, native)                     \
  X(divide_unless_masked, 3, native)         \
  X(finite_or_zero, 1, native)               \
  X(number_or_zero, 1, native)               \
  X(shrink, 4, native)                       \
  X(normalise, 5, native)                    \
  X(normalise_backward, 5, native)           \
  X(sigmoid_backward, 2, widened)            \
  X(tanh_backward, 2, widened)               \
  X(squared_error, 2, native)                \
  X(copy_index, 1, widened)                  \
  X(reciprocal_root, 2, widened)             \
  X(round_to, 3, native)                     \
  X(elu_result_backward, 5, widened)         \
  X(logit_backward, 5, widened)              \
  X(hardsigmoid, 1, widened)                 \
  X(hardsigmoid_backward, 2, widened)        \
  X(hardswish, 1, widened)                   \
  X(hardswish_backward, 2, widened)          \
  X(error_backward, 4, widened)              \
  X(huber, 4, widened)                       \
  X(huber_backward, 5, widened)              \
  X(sign_backward, 4, widened)               \
  X(exp, 1, approximate)                     \
  X(exp_of_difference, 2, approximate)       \
  X(exp2, 1, approximate)                    \
  X(expm1, 1, approximate)                   \
  X(scaled_log, 2, approximate)              \
  X(log1p, 1, approximate)                   \
  X(pow, 2, approximate)                     \
  X(sin, 1, approximate)                     \
  X(cos, 1, approximate)                     \
  X(tan, 1, approximate)                     \
  X(asin, 1, approximate)                    \
  X(acos, 1, approximate)                    \
  X(atan2, 2, approximate)                   \
  X(sinh, 1, approximate)                    \
  X(cosh, 1, approximate)                    \
  X(asinh, 1, approximate)                   \
  X(acosh, 1, approximate)                   \
  X(atanh, 1, approximate)                   \
  X(hypot, 2, approximate)                   \
  X(logaddexp, 2, approximate)               \
  X(logit, 3, approximate)                   \
  X(tanh, 1, approximate)                    \
  X(erf, 1, approximate)                     \
  X(erfc, 1, approximate)                    \
  X(erfinv, 1, approximate)                  \
  X(xlogy, 2, approximate)                   \
  X(log_softmax_backward, 3, approximate)    \
  X(sigmoid, 1, approximate)                 \
  X(gated, 2, approximate)                   \
  X(gate_backward, 3, approximate)           \
  X(silu_backward, 2, approximate)           \
  X(gelu, 1, approximate)                    \
  X(gelu_backward, 2, approximate)           \
  X(gelu_tanh, 1, approximate)               \
  X(gelu_tanh_backward, 2, approximate)      \
  X(elu, 4, approximate)                     \
  X(elu_backward, 5, approximate)            \
  X(softplus, 3, approximate)                \
  X(softplus_backward, 4, approximate)       \
  X(log_sigmoid, 1, approximate)             \
  X(log_sigmoid_backward, 2, approximate)    \
  X(mish, 1, approximate)                    \
  X(mish_backward, 2, approximate)           \
  X(binary_entropy, 3, approximate)          \
  X(binary_entropy_backward, 5, approximate) \
  X(logit_entropy, 4, approximate)

namespace samebits::portable {

enum class Evaluation : std::uint8_t {
  native,       // in the result's format
  widened,      // in double, and rounded once
  approximate,  // likewise, with an error that only a float32 result hides
};

#define SAMEBITS_NAME(name, inputs, evaluation) name,
enum class Formula : std::uint8_t { SAMEBITS_FORMULAS(SAMEBITS_NAME) };
#undef SAMEBITS_NAME

SAMEBITS_PORTABLE constexpr Evaluation evaluation_of(Formula formula) {
#define SAMEBITS_EVALUATION(name, inputs, evaluation) Evaluation::evaluation,
  // NOLINTNEXTLINE(*-avoid-c-arrays): device code cannot call std::array's members
  constexpr Evaluation kEvaluations[] = {SAMEBITS_FORMULAS(SAMEBITS_EVALUATION)};
#undef SAMEBITS_EVALUATION
  return kEvaluations[static_cast<int>(formula)];
}

enum class Terms : std::uint8_t {
  values,
  products,    // each value times its factor, rounded
  deviations,  // the square of each value's distance from its row's centre
  largest,     // the values, of which the largest is kept in place of the sum
};

// Computed on the host in double, and rounded once to `Real` where they are used.
struct AdamScalars {
  double decay = 0;   // Adam's weight decay
  double shrink = 1;  // AdamW's 1 - lr * weight decay
  double beta1 = 0;
  double beta2 = 0;
  double root_correction = 1;  // sqrt(1 - beta2^step)
  double eps = 0;
  double step_size = 0;  // lr / (1 - beta1^step)
  bool amsgrad = false;
};

namespace scalar {
#include "kernels/portable/definitions.inc"
}  // namespace scalar

}  // namespace samebits::portable
