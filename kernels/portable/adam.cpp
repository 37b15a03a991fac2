#include "kernels/portable/adam.h"

#include <fmt/format.h>

#include "core/error.h"

namespace samebits::portable {
namespace {

// An unevaluated sum of two doubles: about 106 bits.
struct Wide {
  double high;
  double low;
};

Wide times(Wide a, Wide b) {
  const double product = a.high * b.high;
  const double rest = std::fma(a.high, b.high, -product) + ((a.high * b.low) + (a.low * b.high));
  const double high = product + rest;
  return {.high = high, .low = rest - (high - product)};
}

// 1 - beta^step. libm's pow differs between machines, and squaring in plain double would lose up
// to `step` ULPs.
double bias_correction(double beta, std::int64_t step) {
  Wide power{.high = 1, .low = 0};
  for (Wide square{.high = beta, .low = 0}; step > 0; step /= 2, square = times(square, square)) {
    if (step % 2 == 1) power = times(power, square);
  }
  return (1 - power.high) - power.low;
}

}  // namespace

AdamScalars scalars_for(const AdamSettings& settings) {
  const auto& [step, lr, beta1, beta2, eps, decay, decoupled, amsgrad] = settings;
  const bool valid = step >= 1 && beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1;
  if (!valid) {
    throw Error(fmt::format("{} needs a step from 1 and betas in [0, 1), got {}, {} and {}",
                            decoupled ? "adamw" : "adam", step, beta1, beta2));
  }
  return {.decay = decoupled ? 0 : decay,
          .shrink = decoupled ? 1 - (lr * decay) : 1,
          .beta1 = beta1,
          .beta2 = beta2,
          .root_correction = std::sqrt(bias_correction(beta2, step)),
          .eps = eps,
          .step_size = lr / bias_correction(beta1, step),
          .amsgrad = amsgrad};
}

}  // namespace samebits::portable
