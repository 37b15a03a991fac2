#include "reference/fast/comparison.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/fast/comparison.cpp"
#include <hwy/foreach_target.h>
// The rest of Highway must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace samebits::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

BlockComparison compare_vectors(const double* got, const double* values, const double* limits,
                                std::size_t count, const Grid& grid) {
  const hn::CappedTag<double, 8> d;
  const auto zero = hn::Zero(d);
  const auto infinity = hn::Set(d, std::numeric_limits<double>::infinity());
  const auto least_normal = hn::Set(d, grid.least_normal());
  const auto step_at_one = hn::Set(d, grid.ulp(1));
  // Doubles around this many steps are one step apart, so adding it rounds to the grid.
  const auto rounder = hn::Set(d, grid == kFloat64 ? 0 : 0x1.8p52);
  auto clear = hn::Eq(zero, zero);
  auto exact = clear;
  auto telling = hn::Not(clear);
  auto error = zero, error_ulps = zero, share = zero, error_squares = zero, value_squares = zero;
  for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
    // Equal infinities count as equal zeros.
    const auto given = hn::LoadU(d, got + i);
    const auto wanted = hn::LoadU(d, values + i);
    const auto beyond = hn::And(hn::Eq(given, wanted), hn::Eq(hn::Abs(given), infinity));
    const auto result = hn::IfThenZeroElse(beyond, given);
    const auto value = hn::IfThenZeroElse(beyond, wanted);
    const auto limit = hn::IfThenZeroElse(beyond, hn::LoadU(d, limits + i));
    // Infinity's bits are those of the exponent field.
    const auto step = hn::Mul(hn::Max(hn::And(value, infinity), least_normal), step_at_one);
    const auto own_step = hn::Mul(hn::Max(hn::And(result, infinity), least_normal), step_at_one);
    const auto shift = hn::Mul(step, rounder);
    const auto rounds = hn::Eq(result, hn::Sub(hn::Add(value, shift), shift));
    const auto distance = hn::Abs(hn::Sub(result, value));
    const auto excess = hn::NegMulAdd(hn::Min(step, own_step), hn::Set(d, 0.5), distance);
    const auto inside = hn::Lt(excess, limit);
    clear = hn::And(clear, hn::And(hn::Or(rounds, inside), hn::Ge(limit, zero)));
    exact = hn::And(exact, hn::And(rounds, hn::Eq(limit, zero)));
    telling = hn::Or(telling, hn::Gt(hn::Abs(value), hn::Add(limit, limit)));
    error = hn::Max(error, distance);
    error_ulps = hn::Max(error_ulps, hn::Div(distance, step));
    share = hn::Max(share, hn::IfThenElseZero(inside, hn::Div(excess, limit)));
    error_squares = hn::MulAdd(distance, distance, error_squares);
    value_squares = hn::MulAdd(value, value, value_squares);
  }
  return {.clear = hn::AllTrue(d, clear),
          .exact = hn::AllTrue(d, exact),
          .telling = !hn::AllFalse(d, telling),
          .error = hn::GetLane(hn::MaxOfLanes(d, error)),
          .error_ulps = hn::GetLane(hn::MaxOfLanes(d, error_ulps)),
          .share = hn::GetLane(hn::MaxOfLanes(d, share)),
          .error_squares = hn::GetLane(hn::SumOfLanes(d, error_squares)),
          .value_squares = hn::GetLane(hn::SumOfLanes(d, value_squares))};
}

}  // namespace samebits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace samebits {

HWY_EXPORT(compare_vectors);

BlockComparison compare(const double* got, const double* values, const double* limits,
                        std::size_t count, const Grid& grid) {
  return HWY_DYNAMIC_DISPATCH(compare_vectors)(got, values, limits, count, grid);
}

}  // namespace samebits
#endif
