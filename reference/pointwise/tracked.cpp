// The elementary functions of Tracked: what the argument's error moves, plus the function's own.
#include "reference/pointwise/tracked.h"

#include <numbers>

#include "reference/rules/function_errors.h"

namespace samebits::pointwise {
namespace {

// An ULP is at most twice the unit roundoff, or twice what underflow can lose.
Tracked within_ulps(const Tracked& argument, double value, double moved, double ulps) {
  const Step& step = argument.steps->working;
  return Tracked(value, moved, argument.steps, false, argument.overflows)
      .rounded({2 * ulps * step.relative, 2 * ulps * step.underflow, step.largest});
}

// For a function with |f'(z)| <= slope and |z f'(z)| <= reach.
double moved_while_saturating(const Tracked& x, double slope, double reach) {
  const double least = std::abs(x.value) - x.error;
  return x.error * (least * slope > reach ? reach / least : slope);
}

double moved_exponential(const Tracked& x, double exponential) {
  return x.error < 1 ? exponential * compounded(x.error, 1) : std::exp(x.value + x.error);
}

Tracked general_power(const Tracked& x, const Tracked& y) {
  // The logarithm of the result is y log |x|.
  const double of_base = x.error == 0 ? 0 : of_reciprocal(x.error / std::abs(x.value));
  const double of_exponent = y.error == 0 ? 0 : y.error * std::abs(std::log(std::abs(x.value)));
  const double relative = compounded(scaled(of_base, std::abs(y.value) + y.error) + of_exponent, 1);
  const double value = raised(x.value, y.value);
  return within_ulps(result_of(x, y, value, 0), value, scaled(relative, std::abs(value)), kPowUlps);
}

}  // namespace

Tracked cos(const Tracked& x) {
  return within_ulps(x, std::cos(x.value), x.settled().error, kSineUlps);
}

Tracked sin(const Tracked& x) {
  return within_ulps(x, std::sin(x.value), x.settled().error, kSineUlps);
}

// As kernels use it inside a formula: the fast ones return zero in place of a subnormal.
Tracked exp(const Tracked& x) {
  const Tracked z = x.settled();
  const double value = std::exp(z.value);
  const Grid& grid = z.steps->grid;
  const double fast = std::max(kInnerExpUlps, fast_exp_ulps(std::min(std::abs(z.value), 128.0)));
  return within_ulps(z, value, moved_exponential(z, value) + grid.least_normal(),
                     grid == kFloat32 ? fast : kFunctionUlps);
}

Tracked expm1(const Tracked& x) {
  const Tracked z = x.settled();
  const double moved = z.error == 0 ? 0 : moved_exponential(z, std::exp(z.value));
  return within_ulps(z, std::expm1(z.value), moved, kFunctionUlps);
}

Tracked log1p(const Tracked& x) {
  const Tracked z = x.settled();
  const double moved = z.error == 0 ? 0 : of_reciprocal(z.error / (1 + z.value));
  return within_ulps(z, std::log1p(z.value), moved, kFunctionUlps);
}

Tracked tanh(const Tracked& x) {
  const Tracked z = x.settled();
  return within_ulps(z, std::tanh(z.value), moved_while_saturating(z, 1, 0.45), kFunctionUlps);
}

Tracked erf(const Tracked& x) {
  const Tracked z = x.settled();
  const double moved = moved_while_saturating(z, 2 * std::numbers::inv_sqrtpi, 0.49);
  if (z.steps->grid == kFloat64) return within_ulps(z, std::erf(z.value), moved, kFunctionUlps);
  return within_ulps(z, std::erf(z.value), moved + kFloatErfError, 0);
}

Tracked logistic(const Tracked& x) {
  const Tracked z = x.settled();
  const double own = compounded(z.steps->working.relative, kSigmoidRoundings);
  return within_ulps(z, logistic(z.value), moved_while_saturating(z, 0.25, 0.23) + own, 0);
}

// PyTorch takes some exponents by multiplying or by a root, in the tensors' format.
Tracked raised(const Tracked& base, const Tracked& exponent) {
  return with_settled(base, exponent, [](const Tracked& x, const Tracked& y) {
    const Tracked general = general_power(x, y);
    if (y.value == 3) return either(general, stored(x * x) * x);
    if (y.value == -2) return either(general, 1 / stored(x * x));
    if (y.value == -0.5) return either(general, 1 / stored(general_power(x, -y)));
    return general;
  });
}

}  // namespace samebits::pointwise
