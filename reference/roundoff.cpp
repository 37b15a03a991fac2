#include "reference/roundoff.h"

#include <algorithm>
#include <cmath>

namespace samebits {

double widely_compounded(double x) { return std::expm1(x); }

Roundoff::Roundoff(Format format, const Arithmetic& arithmetic)
    : storage_(grid_of(format)),
      working_(format == Format::float64 ? kFloat64 : kFloat32),
      sums_(arithmetic.running_sums.value_or(working_)),
      narrow_depth_(arithmetic.narrow_depth),
      flushes_(arithmetic.flushes),
      is_16_bit_(storage_ != working_),
      steps_(arithmetic.directed ? 2 : 1),
      drift_factor_(std::sqrt(storage_.unit_roundoff())),
      working_unit_(unit_of(working_)),
      stored_unit_(unit_of(storage_)),
      sum_unit_(unit_of(sums_)),
      eta_(eta_of(working_)),
      stored_eta_(eta_of(storage_) + (is_16_bit_ ? eta_ : 0)),
      summed_eta_(eta_of(sums_) + (sums_ != working_ ? eta_ : 0)) {}

double Roundoff::unit_of(const Grid& grid) const {
  // A narrower value is computed in the working format first.
  const double first = grid == working_ ? 0 : working_.unit_roundoff();
  return steps_ * (grid.unit_roundoff() + first);
}

double Roundoff::eta_of(const Grid& grid) const {
  if (flushes_) return grid.least_normal();
  // Half of float64's least subnormal is no double.
  return grid == kFloat64 ? grid.least_subnormal() : steps_ * grid.least_subnormal() / 2;
}

bool Terms::add_exactly(const Roundoff& roundoff) const {
  const Grid& grid = roundoff.sum_grid();
  // For float64, `magnitude` is itself exact only below 2^53 spacings.
  const double capacity = spacing / grid.unit_roundoff();
  return (grid == kFloat64 ? magnitude < capacity : magnitude <= capacity) &&
         spacing >= (roundoff.flushes() ? grid.least_normal() : grid.least_subnormal());
}

// In any order a term passes at most count - 1 additions. A narrow accumulator also rounds the
// terms that enter it, and it and a flushing one can underflow. Rounding to nearest never errs by
// more than the smaller operand, so the errors of a sum add and do not compound (Jeannerod and
// Rump, Improved error bounds for inner products in floating-point arithmetic, 2013).
Allowance Terms::allowance(const Roundoff& roundoff) const {
  const bool narrow = roundoff.sum_grid() != roundoff.working_grid();
  const bool exact = add_exactly(roundoff);
  const double compound = roundoff.summed(narrow ? count : count - 1);
  const double linear = combined(roundoff.summed(1), count * roundoff.summed(1));
  const double relative =
      exact ? 0 : std::min(compound, roundoff.is_directed() ? compound : linear);
  const bool underflows = !exact && (narrow || roundoff.flushes());
  const double underflow = underflows ? count * roundoff.summed_eta() : 0;
  const double lost = scaled(1 + relative, flushed + underflow);
  return {
      .error = scaled(relative, magnitude) + lost,
      .drift = roundoff.drift(magnitude) + flushed + underflow,
      .blind = relative >= 1,
      .may_overflow = magnitude * (1 + std::min(relative, 1.0)) > roundoff.sum_grid().largest()};
}

Terms terms_of(std::span<const double> values, const Roundoff& roundoff) {
  Terms terms;
  for (const double value : values) terms.add(value, roundoff);
  return terms;
}

}  // namespace samebits
