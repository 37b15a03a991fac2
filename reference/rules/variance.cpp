// var: the sum of squared deviations over n - correction; and std, its root. With the flag
// `with_mean`, the mean is a second output.
#include <vector>

#include "reference/formula.h"
#include "reference/lanes.h"
#include "reference/probes/experiments.h"
#include "reference/rules/moments.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

// How far a root can move if its argument moves by `error`, either way.
double of_root(double square, double error) {
  if (!(error < square)) return std::sqrt(error);
  return error / (std::sqrt(square) + std::sqrt(square - error));
}

class Variance : public LaneFormula {
 public:
  explicit Variance(const Call& call)
      : LaneFormula(call),
        divisor_(std::max(length() - call.number("correction", 1), 0.0)),
        rooted_(call.operation == "std"),
        with_mean_(call.flag("with_mean")) {}

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    std::vector<OutputSpec> specs{{"out", x_.format(), x_.reduced()}};
    if (with_mean_) specs.push_back({"mean", x_.format(), x_.reduced()});
    return specs;
  }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    const auto [mean, squares] = moments_of<Real>(x_[lane]);
    const Real variance = squares / divisor_;
    out.emplace_back(lane, rooted_ ? sqrt(variance) : variance);
    if (with_mean_) out.emplace_back(lanes() + lane, mean);
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(x_.format(), arithmetic);
    for (std::size_t lane = 0; lane < lanes() && with_mean_; ++lane) {
      // It is a running mean, which makes NaN of an infinity.
      const double mean = truths[lanes() + lane].value;
      Allowance& allowance = out[lanes() + lane] = mean_allowance(x_[lane], mean, roundoff);
      allowance.error += running_mean_error(x_[lane], roundoff);
      allowance.may_be_nan = std::isinf(mean);
    }
    for (std::size_t lane = 0; lane < lanes() && divisor_ > 0; ++lane) {
      const double truth = truths[lane].value;
      const double variance = rooted_ ? truth * truth : truth;
      out[lane] = of_variance(x_[lane], variance, roundoff);
      if (!rooted_) continue;
      // The variance may be stored, and the root is within 1 ULP.
      const double stored =
          (roundoff.stored(1) * (variance + out[lane].error)) + roundoff.stored_eta();
      const double moved = of_root(variance, out[lane].error + stored);
      out[lane].error = moved + (roundoff.working(2) * (truth + moved));
      out[lane].drift = of_root(variance, out[lane].drift + roundoff.stored_eta());
      out[lane].may_overflow |= variance > roundoff.storage_grid().largest();
    }
  }

 private:
  // Drift is measured against sqrt(var * E[x^2]): changing each input by one rounding can change
  // the variance by twice that times u. A constant input has only the mean's own error to square.
  [[nodiscard]] Allowance of_variance(std::span<const double> x, double variance,
                                      const Roundoff& roundoff) const {
    const MomentErrors errors = moment_errors(x, variance * divisor_, roundoff);
    const double root_mean_square = std::sqrt(dot_of<double>(x, x) / length());
    const double spread = std::sqrt(variance) + roundoff.drift(root_mean_square);
    const double error = (errors.squares / divisor_) + roundoff.eta();
    const double underflow = (errors.underflow / divisor_) + roundoff.eta();
    // No variance exceeds range^2 / 2.
    const double widest = std::max(errors.range * errors.range / 2, 2 * underflow);
    return {.error = error,
            .drift = roundoff.drift(spread * root_mean_square) + underflow,
            .blind = errors.range > 0 && error > widest,
            // E[x^2] - E[x]^2 can be negative, but is not legal.
            .never_negative = true,
            .may_overflow = length() * std::max(errors.range * errors.range, root_mean_square) >
                            roundoff.sum_grid().largest()};
  }

  double divisor_;
  bool rooted_;
  bool with_mean_;
};

void probes(const Call& call, Effort effort, const ProbeSink& put) {
  const Slots slots = lane_slots(call, "x");
  // Spikes of 128 keep the variance of a million elements normal in float16.
  const double scale = slots.output == Format::float16 && slots.length > 4096 ? 128 : 1;
  moment_probes(slots, scale, tiny_scale(slots.input), effort, put);
}

std::vector<Experiment> experiments(const Call& call, Trait trait) {
  return square_experiments(lane_slots(call, "x"), trait);
}

std::vector<Axis> axes(const Call& call) {
  std::vector<Axis> found = lane_axes(call);
  for (Axis& axis : found) {
    if (call.flag("with_mean") && !axis.results.empty()) {
      axis.results.emplace_back("mean", axis.results.front().second);
    }
  }
  return found;
}

}  // namespace

const Rule kVarianceRule{problem_of<Variance>, axes, probes, experiments};

}  // namespace samebits
