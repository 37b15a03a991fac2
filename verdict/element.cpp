#include "verdict/element.h"

#include <algorithm>
#include <cmath>

namespace samebits {
namespace {

// Allowances are computed in double, from sums of up to 2^32 positive terms.
constexpr double kOwnRounding = 1 + 0x1p-20;

// Rounding is monotonic, so a value within `error` of the truth rounds to between the two ends.
double end_of(const Truth& truth, double error, double direction, const Grid& grid,
              Rounding last = Rounding::nearest) {
  const double reach = (error * kOwnRounding) + truth.radius;
  const double end = rounded(truth.value + (truth.tail + (direction * reach)), grid, last);
  return direction > 0 ? std::max(end, truth.rounded) : std::min(end, truth.rounded);
}

bool within(double got, const Truth& truth, double error, const Grid& grid, bool flushes,
            Rounding last) {
  const double low = end_of(truth, error, -1, grid, last);
  const double high = end_of(truth, error, 1, grid, last);
  if (flushes && got == 0) return low <= grid.least_normal() && high >= -grid.least_normal();
  return low <= got && got <= high;
}

}  // namespace

double rounded(double x, const Grid& grid, Rounding mode) {
  if (mode == Rounding::nearest || !std::isfinite(x)) return grid.round(x);
  const bool down = mode == Rounding::down || (mode == Rounding::toward_zero && x > 0);
  // In float64, x has itself been rounded to nearest, so take the step in any case.
  if (grid == kFloat64) return std::nextafter(x, down ? -kUnbounded : kUnbounded);
  const double steps = x / grid.ulp(x);
  return grid.round((down ? std::floor(steps) : std::ceil(steps)) * grid.ulp(x));
}

Fit fit_of(double got, const Truth& truth, const Allowance& allowance, const Grid& grid,
           bool flushes, Rounding last) {
  if (got == truth.rounded || (std::isnan(got) && std::isnan(truth.value))) return Fit::exact;
  if (allowance.undefined || (std::isnan(got) && allowance.may_be_nan)) return Fit::legal;
  if (allowance.never_negative && got < 0) return Fit::outside;
  const bool overflowed =
      allowance.may_overflow && (allowance.overflow_divides || !std::isfinite(got));
  const Fit failure = overflowed ? Fit::overflow : Fit::outside;
  if (!std::isfinite(truth.value)) return std::isnan(got) ? failure : Fit::outside;
  // The allowance is computed in float64, so there it overflows along with the kernel.
  if (overflowed && grid == kFloat64 && std::isinf(got) && std::isinf(allowance.error))
    return failure;
  if (!within(got, truth, allowance.error, grid, flushes, last)) return failure;
  if (!within(got, truth, allowance.drift, grid, flushes, last)) {
    return std::isfinite(got) ? Fit::drift : failure;
  }
  return allowance.blind ? Fit::blind : Fit::legal;
}

double distance(double got, double value, double tail) {
  if (std::isfinite(got) && std::isfinite(value)) return std::abs((got - value) - tail);
  return got == value || (std::isnan(got) && std::isnan(value)) ? 0 : kUnbounded;
}

double reach_towards(double got, const Truth& truth, double error, const Grid& grid) {
  if (!std::isfinite(truth.value) || std::isnan(error)) return 0;
  const double end = end_of(truth, error, got < truth.value ? -1 : 1, grid);
  return std::isfinite(end) ? distance(end, truth.value, truth.tail) : error;
}

}  // namespace samebits
