// sum, mean and cumsum: additions in any order.
#include <vector>

#include "reference/fast/exact_sum.h"
#include "reference/formula.h"
#include "reference/lanes.h"
#include "reference/probes/experiments.h"
#include "reference/probes/sums.h"
#include "reference/roundoff.h"
#include "reference/rules/layer_rules.h"
#include "reference/rules/moments.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

class Total : public LaneFormula {
 public:
  using LaneFormula::LaneFormula;

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"out", x_.format(), x_.reduced()}};
  }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    out.emplace_back(lane, sum_of<Real>(x_[lane]));
  }

  void shortcut(std::size_t lane, Values<Ball>& out) const {
    if (x_.format() == Format::float64) return;
    const std::vector<float> terms(x_[lane].begin(), x_[lane].end());
    out.emplace_back(lane, sum_of<Ball>(exact_sum(terms)));
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(x_.format(), arithmetic);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      out[lane] = terms_of(x_[lane], roundoff).allowance(roundoff);
    }
  }
};

// A sum of 16-bit terms that may be stored in their format on its way to a wider result.
class StoredTotal : public Total {
 public:
  explicit StoredTotal(const Call& call) : Total(call), storage_(call.input("x").format()) {}

  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(storage_, arithmetic);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      Allowance& allowance = out[lane] = terms_of(x_[lane], roundoff).allowance(roundoff);
      const double sum = std::abs(truths[lane].value) + allowance.error;
      allowance.error += roundoff.stored(1) * sum;
      allowance.may_overflow |= sum > roundoff.storage_grid().largest();
    }
  }

 private:
  Format storage_;
};

class Mean : public Total {
 public:
  using Total::Total;

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    out.emplace_back(lane, sum_of<Real>(x_[lane]) / length());
  }

  void shortcut(std::size_t lane, Values<Ball>& out) const {
    Total::shortcut(lane, out);
    for (auto& [index, value] : out) value = value / length();
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(x_.format(), arithmetic);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      out[lane] = mean_allowance(x_[lane], truths[lane].value, roundoff);
      if (arithmetic.averages) {
        out[lane].error += running_mean_error(x_[lane], roundoff);
        out[lane].blind = roundoff.summed(5 * length()) >= 1;
      }
    }
  }
};

class Cumsum : public LaneFormula {
 public:
  using LaneFormula::LaneFormula;

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"out", x_.format(), x_.shape()}};
  }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    Sum<Real> sum;
    for (std::size_t k = 0; k < x_.length(); ++k) {
      sum.add(x_[lane][k]);
      out.emplace_back(x_.position(lane, k), sum.total());
    }
  }

  // Each output is a sum of the terms so far. Parallel scans are among the orders.
  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(x_.format(), arithmetic);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      Terms terms;
      for (std::size_t k = 0; k < x_.length(); ++k) {
        terms.add(x_[lane][k], roundoff);
        out[x_.position(lane, k)] = terms.allowance(roundoff);
      }
    }
  }
};

void lane_sum_probes(const Call& call, Effort effort, const ProbeSink& put) {
  const Slots slots = lane_slots(call, "x");
  sum_probes(slots, effort, put);
  rounding_probes(slots, effort, put);
}

std::vector<Experiment> lane_sum_experiments(const Call& call, Trait trait) {
  return sum_experiments(lane_slots(call, "x"), trait);
}

// A narrow carry spares the outputs of the term's own block.
std::vector<Experiment> cumsum_experiments(const Call& call, Trait trait) {
  std::vector<Experiment> experiments = lane_sum_experiments(call, trait);
  for (Experiment& experiment : experiments) {
    if (experiment.sign == Sign::same_bits) experiment.sign = Sign::same_last_value;
  }
  return experiments;
}

void mean_probes(const Call& call, Effort effort, const ProbeSink& put) {
  sum_probes(lane_slots(call, "x"), effort, put);
}

// Where a sum of one value and its negative is zero in any order, a running mean leaves a residue.
std::vector<Experiment> mean_experiments(const Call& call, Trait trait) {
  const Slots slots = lane_slots(call, "x");
  // A scaled term can lie near a rounding boundary in any mode.
  if (trait == Trait::directed_rounding) return {};
  if (trait != Trait::running_mean) return sum_experiments(slots, trait);
  std::vector<Experiment> experiments;
  for (std::size_t i = 0; i < 6 && (2 * i) + 1 < slots.length; ++i) {
    const double value = 0x1p11 * static_cast<double>(9 + (2 * i));
    experiments.push_back({Sign::inexact, slots.with({{i, value}, {slots.length - 1, -value}})});
  }
  return experiments;
}

}  // namespace

// Scaling costs three roundings (n, 1/n, the product), twice in a mean of means, and can underflow.
// It may come before the sum, which takes the terms off any common grid. The sum may be stored
// before it is divided.
Allowance mean_allowance(std::span<const double> values, double mean, const Roundoff& roundoff) {
  if (values.empty()) return {};
  Terms terms = terms_of(values, roundoff);
  terms.spacing = 0;
  Allowance allowance = terms.allowance(roundoff);
  const auto n = static_cast<double>(values.size());
  const double scaling = roundoff.working(6);
  const double underflow = (terms.count + 1) * roundoff.eta();
  const double error = ((allowance.error * (1 + scaling)) + (scaling * terms.magnitude)) / n +
                       (underflow * (1 + roundoff.working(terms.count)));
  allowance.error = error + (roundoff.stored(1) * (std::abs(mean) + error));
  allowance.drift = (allowance.drift / n) + underflow;
  allowance.may_overflow |= n * (std::abs(mean) + error) > roundoff.storage_grid().largest();
  return allowance;
}

const Rule kSumRule{problem_of<Total>, lane_axes, lane_sum_probes, lane_sum_experiments};
const Rule kStoredSumRule{problem_of<StoredTotal>, lane_axes, mean_probes};
const Rule kMeanRule{problem_of<Mean>, lane_axes, mean_probes, mean_experiments};
const Rule kCumsumRule{problem_of<Cumsum>, lane_axes, lane_sum_probes, cumsum_experiments};

}  // namespace samebits
