#include "reference/rules/moments.h"

#include <algorithm>

#include "reference/probes/sums.h"

namespace samebits {

// Merging groups A and B gives mean_A + (mean_B - mean_A) * f, with f = n_B / (n_A + n_B): one
// rounding of the result and four of the correction. Weighted by its share of the final mean, that
// is at most 5 u / n times |x| for each x in the merged group, times the size of the group that x
// meets. Those sizes sum to less than n, so the error is 5 u * sum |x| to first order.
double running_mean_error(std::span<const double> values, const Roundoff& roundoff) {
  const auto n = static_cast<double>(values.size());
  const Terms terms = terms_of(values, roundoff);
  const double first_order = (roundoff.running(5) * terms.magnitude) + terms.flushed +
                             (terms.count > 0 ? 2 * n * roundoff.summed_eta() : 0);
  return scaled(1 + roundoff.running(5 * n), first_order);
}

// Let X be the largest magnitude and R the range.
//
// Means. A merge adds four roundings of a quantity below R and one of a quantity below X, and
// averages the errors that the groups had. By induction a mean of m values is off by at most
// (m - 1) u (X + 4R) to first order; a plain sum and a division, by less. E below bounds that for
// m = n + 1.
//
// Squares. Two passes give M2 + n e^2, where e is the mean's error. Merges give the sum of
// w (mean_B - mean_A)^2 with w = n_A n_B / (n_A + n_B), each difference off by at most
// (n_A + n_B) u (X + 4R); and over any tree, the sum of n_A n_B (n_A + n_B) is (n^3 - n) / 3. By
// the triangle inequality, sqrt(M2) moves by at most D = sqrt(n) E either way. The unused factor
// of 3 covers Welford's use of the rounded new mean.
//
// Sparse data has a sharper E. With T = sum |x|, each group's mean is off by 5u times its own part
// of T, and w is at most the size of either group, so the same sum is at most n (5uT)^2. Welford's
// rounded mean adds under 2uT. A kernel may first subtract x[0], which adds n |x[0]| to T.
//
// A few narrow roundings of a group's sum or mean move it by that share of its root mean square.
//
// The terms are positive, and each passes at most six roundings, the additions, and three more
// roundings in the final division. Each of up to n weighted squares can underflow.
MomentErrors moment_errors(std::span<const double> values, double squares,
                           const Roundoff& roundoff) {
  if (values.empty()) return {};
  const auto n = static_cast<double>(values.size());
  const auto [least, most] = std::ranges::minmax(values);
  const double largest = std::max(std::abs(least), std::abs(most));
  const double range = most - least;
  const double flushed = roundoff.flushes() && terms_of(values, roundoff).flushed > 0
                             ? roundoff.storage_grid().least_normal()
                             : 0;
  const double dense = scaled(roundoff.running(n + 1), largest + (4 * range));
  const double sparse = (1.4 * running_mean_error(values, roundoff)) +
                        scaled(roundoff.running(7 * n), std::abs(values[0]));
  const double mean = std::min(dense, sparse) + (n * roundoff.summed_eta()) + flushed;
  const double of_partials =
      roundoff.partial(n) > 0
          ? scaled(roundoff.partial(n), std::sqrt(dot_of<double>(values, values)))
          : 0;
  const double shift = (std::sqrt(n) * mean) + of_partials;
  const double moved = scaled(shift, (2 * std::sqrt(squares)) + shift);
  const double relative = combined(roundoff.working(9), roundoff.summed(n));
  const double underflow = 3 * n * roundoff.summed_eta();
  return {.mean = mean + (of_partials / std::sqrt(n)),
          .squares = moved + scaled(relative, squares + moved + underflow) + underflow,
          .underflow = underflow,
          .range = range};
}

void moment_probes(const Slots& slots, double spike, double tiny, Effort effort,
                   const ProbeSink& put) {
  // Even zeros deviate from the mean, so all n terms round. One of G spikes must stand out of that.
  const double noise = Roundoff(slots.output, {}).working(static_cast<double>(slots.length)) +
                       grid_of(slots.output).unit_roundoff();
  const double group = std::min(1 / (8 * noise), 256.0);
  put(edge_probe(scaled_slots(slots, tiny), group, "a tiny variance"));
  put(edge_probe(scaled_slots(slots, spike), group, "spikes at block edges"));
  if (effort == Effort::brief) return;
  // E[x^2] - E[x]^2 loses this variance in its squares' rounding.
  const double offset = std::min(1 / grid_of(slots.input).unit_roundoff(), 4096.0) - 1;
  std::vector<double> values(slots.lanes * slots.length, offset);
  for (std::size_t i = 1; i < values.size(); i += 37) values[i] -= 1;
  put({"a small spread around a large mean", slots.fill(values)});
  put(is_16_bit(slots.output) ? absorption_probe(slots, 2) : slots.probe(Pattern::signs));
  sieve_probes(scaled_slots(slots, spike), group, put);
}

}  // namespace samebits
