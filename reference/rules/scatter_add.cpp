// scatter_add: each output is its old value plus the source elements sent to it, in any order.
//
// Each of those may first be multiplied by the attribute `alpha` and the input `weight`, and
// divided by the input `count`. Those whose index is the attribute `skipped` go nowhere. The flag
// `from_zero` says that the kernel takes no old values, and `x` is zeros.
#include <numeric>
#include <vector>

#include "reference/formula.h"
#include "reference/lanes.h"
#include "reference/probes/experiments.h"
#include "reference/probes/sums.h"
#include "reference/roundoff.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

constexpr std::size_t kNowhere = std::numeric_limits<std::size_t>::max();

// For each element of the source, the logical index of the output that it is added to.
std::vector<std::size_t> destinations(const Call& call) {
  const LaneShape from(call, call.input("source").shape());
  const LaneShape to(call, call.input("x").shape());
  require(call, call.has("dim") && from.reduced() == to.reduced(),
          "'dim', and 'x' and 'source' alike in the other dimensions");
  const std::vector<double> index =
      values_like(call, "index", Format::int64, call.input("source").shape());
  const auto is_inside = [&](double i) { return i >= 0 && i < static_cast<double>(to.length()); };
  require(call, std::ranges::all_of(index, is_inside), "indices inside 'x'");
  const double skipped = call.number("skipped", -1);
  std::vector<std::size_t> result(index.size());
  if (result.empty()) return result;
  const std::size_t step = from.position(0, 1);
  for (std::size_t lane = 0; lane < from.count(); ++lane) {
    const std::size_t first = to.position(lane, 0);
    for (std::size_t k = 0, i = from.position(lane, 0); k < from.length(); ++k, i += step) {
      result[i] =
          index[i] == skipped ? kNowhere : first + (static_cast<std::size_t>(index[i]) * step);
    }
  }
  return result;
}

class ScatterAdd {
 public:
  explicit ScatterAdd(const Call& call)
      : format_(output_format(call, "x")),
        shape_(call.input("x").shape()),
        old_(call.input("x").values()),
        source_(values_like(call, "source", format_, call.input("source").shape())),
        alpha_(call.number("alpha", 1)),
        starts_(old_.size() + 2) {
    if (alpha_ != 1 || call.has_input("weight") || call.has_input("count")) {
      weights_ = values_or(call, "weight", call.input("source").shape(), 1);
      counts_ = values_or(call, "count", call.input("source").shape(), 1);
    }
    sort_by_destination(destinations(call));
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const { return {{"out", format_, shape_}}; }
  [[nodiscard]] std::size_t lanes() const { return old_.size(); }
  [[nodiscard]] std::size_t lane_length() const { return longest_ + 1; }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    Sum<Real> sum;
    sum.add(old_[lane]);
    for (const std::size_t i : sent_to(lane)) sum.add(term<Real>(i));
    out.emplace_back(lane, sum.total());
  }

  // A scaled term's factor and product may each be stored, and the factor has two roundings more.
  // Scaling the sum instead errs by no more.
  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    const double of_scaling = combined(roundoff.stored(2), roundoff.working(2));
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      if (sent_to(lane).empty()) continue;
      Terms terms;
      terms.add(old_[lane], roundoff);
      double moved = 0;
      for (const std::size_t i : sent_to(lane)) {
        const double value = term<double>(i);
        terms.add(value, roundoff);
        if (weights_.empty() || std::abs(value) == std::abs(source_[i])) continue;
        moved += of_scaling * std::abs(value) + (1 + std::abs(source_[i])) * roundoff.stored_eta();
        terms.spacing = 0;
      }
      terms.magnitude += moved;
      out[lane] = terms.allowance(roundoff);
      out[lane].error += moved;
      out[lane].drift += moved;
    }
  }

 private:
  void sort_by_destination(const std::vector<std::size_t>& targets) {
    for (const std::size_t target : targets) {
      if (target != kNowhere) longest_ = std::max(longest_, ++starts_[target + 2]);
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    order_.resize(starts_.back());
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (targets[i] != kNowhere) order_[starts_[targets[i] + 1]++] = i;
    }
  }

  [[nodiscard]] std::span<const std::size_t> sent_to(std::size_t lane) const {
    return std::span(order_).subspan(starts_[lane], starts_[lane + 1] - starts_[lane]);
  }

  template <class Real>
  [[nodiscard]] Real term(std::size_t i) const {
    if (weights_.empty()) return source_[i];
    return Real(source_[i]) * alpha_ * weights_[i] / counts_[i];
  }

  Format format_;
  Shape shape_;
  std::vector<double> old_;
  std::vector<double> source_;
  double alpha_;
  std::vector<double> weights_;  // both empty if no term is scaled
  std::vector<double> counts_;
  std::vector<std::size_t> starts_;  // of each output's run in `order_`
  std::vector<std::size_t> order_;   // places in the source
  std::size_t longest_ = 0;
};

// The indices stay: they decide which terms meet. Old values are ones where the terms allow.
Slots source_slots(const Call& call) {
  Slots slots = lane_slots(call, "source");
  slots.fill = [fill = slots.fill](const std::vector<double>& values) {
    Call filled = fill(values);
    if (filled.flag("from_zero")) return filled;
    const bool integers = std::ranges::all_of(values, [](double x) { return lowest_bit(x) >= 1; });
    return with_input(filled, "x", std::vector<double>(filled.input("x").size(), integers ? 1 : 0));
  };
  return slots;
}

void probes(const Call& call, Effort effort, const ProbeSink& put) {
  sum_probes(source_slots(call), effort, put);
}

std::vector<Experiment> experiments(const Call& call, Trait trait) {
  // The two terms of that experiment need not meet.
  if (trait == Trait::directed_rounding) return {};
  return sum_experiments(source_slots(call), trait);
}

std::vector<Axis> axes(const Call& call) {
  std::vector<Axis> axes = lane_axes(call);
  for (std::size_t dim = 0; dim < axes.size(); ++dim) {
    axes[dim].dims = {{"source", dim}, {"index", dim}, {"weight", dim}, {"count", dim}};
    if (axes[dim].summed) continue;
    axes[dim].dims.emplace_back("x", dim);
    axes[dim].results = {{"out", dim}};
  }
  return axes;
}

}  // namespace

const Rule kScatterAddRule{problem_of<ScatterAdd>, axes, probes, experiments};

}  // namespace samebits
