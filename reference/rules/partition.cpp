#include "reference/rules/partition.h"

#include "reference/probes/experiments.h"
#include "reference/probes/sums.h"

namespace samebits {
namespace {

// Finite, since an online softmax may make NaN of a block that is all -inf.
constexpr double kMask = -30000;

// Zeros become masked logits, which add exactly nothing however long the lane is.
Slots masked(const Slots& logits, double level, double slope) {
  return mapped_slots(logits, [=](double x) { return x == 0 ? kMask : level + (slope * x); });
}

// The terms are the weights themselves.
Slots by_weight(const Slots& logits) {
  return mapped_slots(logits, [](double x) { return x == 0 ? kMask : std::log(std::abs(x)); });
}

}  // namespace

double shift_of(std::span<const double> logits) {
  double largest = -kUnbounded;
  for (const double logit : logits) largest = maximum(largest, logit);
  return std::isfinite(largest) ? largest : 0;
}

// Fast exponentials return zero below about the least normal value (exp_u20 does) or stop falling
// there, and a stored weight can underflow.
double weight_floor(const Roundoff& roundoff) {
  return (2 * roundoff.working_grid().least_normal()) + roundoff.stored_eta();
}

// Each weight brings its own error. It may be stored, as attention's are and as ATen's softmax
// does across strided lanes, and so may Z. An online softmax also rescales its running sum whenever
// the maximum grows, at worst once a term, by an exponential within 2.5 ULP and a product (6u).
PartitionError partition_error(std::span<const double> logits, const Roundoff& roundoff,
                               std::span<double> weights) {
  const double shift = shift_of(logits);
  const double floor = weight_floor(roundoff);
  double z = 0;
  double error = 0;
  double count = 0;
  for (std::size_t k = 0; k < logits.size(); ++k) {
    const double logit = logits[k];
    const double term = weight<double>(logit, shift);
    if (!weights.empty()) weights[k] = term;
    z += term;
    if (is_negligible(shift - logit)) continue;
    error += (term * weight_error(logit, shift, roundoff)) + floor;
    count += 1;
  }
  const double relative =
      combined(error / z, roundoff.summed(count), roundoff.working(6 * count), roundoff.stored(2));
  return {z, shift, count, relative,
          z * (1 + std::min(relative, 1.0)) > roundoff.storage_grid().largest()};
}

// Within its ULPs, or 2^-21.41 absolutely (6.1u; CUDA's __logf).
double logarithm_error(double z, const Roundoff& roundoff) {
  return roundoff.working(6.1) + (roundoff.working(2 * kFloatLogUlps) * std::log(z));
}

// Z moves its logarithm by at most -log(1 - r) <= r / (1 - r). The logarithm and the shifted logit
// may be stored, and two additions follow. Partial results may also be merged as logarithms, one
// rounding for each term.
LogBounds::LogBounds(const PartitionError& z, const Roundoff& roundoff)
    : shift_(z.shift),
      log_z_(std::log(z.z)),
      of_stored_(roundoff.stored(1)),
      of_additions_(roundoff.working(2)),
      drift_(roundoff.drift(1)) {
  const double moved = of_reciprocal(z.relative);
  const double merges = roundoff.working(z.count - 1) * (std::abs(shift_) + log_z_);
  logarithm_ = log_z_ + moved;
  shared_ = {.error = moved + logarithm_error(z.z, roundoff) + (of_stored_ * logarithm_) + merges,
             .blind = moved > std::max(1.0, std::log(z.count)),
             .may_overflow = z.may_overflow};
}

void logit_probes(const Slots& logits, Effort effort, const ProbeSink& put) {
  put(masked(logits, 0, 1).probe(Pattern::spikes, "masked logits"));
  if (effort == Effort::brief) return;
  // Their exponentials overflow and underflow float32 unless the largest is subtracted.
  put(masked(logits, 120, 1).probe(Pattern::spikes, "large logits"));
  put(masked(logits, -120, 1).probe(Pattern::spikes, "large negative logits"));
  // A maximum that misses the end of the lane is harmless, until the rest is far below.
  for (const std::size_t peak : {logits.length - 1, logits.length / 2, std::size_t{0}}) {
    put({"one logit far above the rest", masked(logits, 0, 1).with({{peak, 1}})});
  }
  put(is_16_bit(logits.output) ? absorption_probe(by_weight(logits), 1)
                               : by_weight(logits).probe(Pattern::signs, "equal logits"));
  // One of G weights must outweigh three stored intermediates, and log G's last step.
  sieve_probes(masked(logits, 0, 0.0625), 1 / (16 * grid_of(logits.output).unit_roundoff()), put);
}

// The first output shows Z, to which one other weight adds.
std::vector<Experiment> logit_experiments(const Slots& logits, Trait trait) {
  const Slots slots = by_weight(logits);
  if (trait == Trait::absorption) return absorption_experiments(slots, 1);
  if (trait != Trait::narrow_sums || is_16_bit(logits.output) || logits.length < 2) return {};
  return low_bit_experiments(slots, Sign::same_first_value, [&](std::size_t position, double term) {
    return slots.with({{0, 1}, {std::max<std::size_t>(position, 1), term / 2}});
  });
}

}  // namespace samebits
