// norm: the square root of a sum of squares; and norm1, the sum of magnitudes.
#include <vector>

#include "reference/formula.h"
#include "reference/lanes.h"
#include "reference/probes/experiments.h"
#include "reference/probes/sums.h"
#include "reference/roundoff.h"
#include "reference/rules/layer_rules.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

class Norm : public LaneFormula {
 public:
  using LaneFormula::LaneFormula;

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"out", x_.format(), x_.reduced()}};
  }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    out.emplace_back(lane, sqrt(dot_of<Real>(x_[lane], x_[lane])));
  }

  // A square passes its own rounding, up to three more if the terms are scaled by the largest
  // first, and count - 1 additions. All terms are positive, so the sum has that relative error r,
  // and its root at most 1 - sqrt(1 - r). Underflow loses at most eta a square, which moves the
  // root by at most the root of the loss. The root itself may be 1 ULP (2u) off, then rescaled.
  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(x_.format(), arithmetic);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      const Terms terms = terms_of(x_[lane], roundoff);
      const double norm = truths[lane].value;
      const double r = combined(roundoff.working(4), roundoff.summed(terms.count));
      const double of_root = r < 1 ? r / (1 + std::sqrt(1 - r)) : r;
      const double underflow = std::sqrt(terms.count * roundoff.summed_eta()) + terms.flushed;
      out[lane] = {
          .error = scaled(combined(of_root, roundoff.working(3)), norm + underflow) + underflow,
          .drift = roundoff.drift(norm) + underflow,
          .blind = r >= 1,
          .never_negative = true,
          .may_overflow = norm * norm * (1 + std::min(r, 1.0)) > roundoff.sum_grid().largest()};
    }
  }
};

class Norm1 : public Norm {
 public:
  using Norm::Norm;

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    Sum<Real> sum;
    for (const double value : x_[lane]) sum.add(std::abs(value));
    out.emplace_back(lane, sum.total());
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(x_.format(), arithmetic);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      out[lane] = terms_of(x_[lane], roundoff).allowance(roundoff);
      out[lane].never_negative = true;
    }
  }
};

void norm1_probes(const Call& call, Effort effort, const ProbeSink& put) {
  sum_probes(lane_slots(call, "x"), effort, put);
}

// No lane is all zeros: a kernel that scales by the largest term would divide by it.
void probes(const Call& call, Effort effort, const ProbeSink& put) {
  const Slots slots = lane_slots(call, "x");
  put(slots.probe(Pattern::spikes));
  if (effort == Effort::brief) return;
  put(scaled_slots(slots, tiny_scale(slots.input)).probe(Pattern::spikes, "tiny values"));
  put(is_16_bit(slots.output) ? absorption_probe(slots, 2) : slots.probe(Pattern::signs));
  // One of G like terms moves the norm by 1 / 2G, which must exceed a step of the output.
  sieve_probes(slots, 1 / (8 * grid_of(slots.output).unit_roundoff()), put);
}

std::vector<Experiment> experiments(const Call& call, Trait trait) {
  return square_experiments(lane_slots(call, "x"), trait);
}

}  // namespace

const Rule kNormRule{problem_of<Norm>, lane_axes, probes, experiments};
const Rule kNorm1Rule{problem_of<Norm1>, lane_axes, norm1_probes};

}  // namespace samebits
