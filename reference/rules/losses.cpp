// Losses with one term for each element of `x` and its `target`, and their backward passes. All
// inputs have one shape. The `reduction` is "none", "sum" or "mean"; a backward pass is told the
// mean's divisor as `count`. Every step of a term may be stored, as in a chain of 16-bit
// operations.
#include "reference/probes/sums.h"
#include "reference/rules/elementwise.h"
#include "reference/rules/function_errors.h"
#include "reference/rules/layer_rules.h"
#include "reference/rules/partition.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

std::vector<double> like_x(const Call& call, std::string_view name, double fallback = 0) {
  return values_or(call, name, call.input("x").shape(), fallback);
}

// The loss of d = x - target: `scale` times d^2 / 2 up to |d| = `bend`, and straight beyond.
class Distance {
 public:
  explicit Distance(const Call& call)
      : x_(like_x(call, "x")),
        target_(like_x(call, "target")),
        bend_(call.number("bend", kUnbounded)),
        divisor_(call.number("divisor")) {}

  template <class Real>
  [[nodiscard]] Real loss(std::size_t i) const {
    const Real d = Real(x_[i]) - target_[i];
    const Real slope = clamped(d);
    return (std::isinf(bend_) ? d * d * 0.5 : slope * (d - (slope * 0.5))) / divisor_;
  }

  // The loss moves by at most twice the relative error of d, and once that of the bend. A square
  // or a difference, and a quotient or a product, follow.
  [[nodiscard]] Allowance of_loss(std::size_t i, double loss, const Roundoff& roundoff) const {
    const double slope = std::min(std::abs(x_[i] - target_[i]), bend_);
    return {.error = (roundoff.stored(std::isinf(bend_) ? 3 : 5) * loss) +
                     (2 * roundoff.stored_eta() * (1 + (1 / divisor_))),
            .may_overflow = std::max({slope * slope, loss, std::abs(x_[i] - target_[i])}) >
                            roundoff.storage_grid().largest()};
  }

  template <class Real>
  [[nodiscard]] Real slope(std::size_t i) const {
    return clamped(Real(x_[i]) - target_[i]) / divisor_;
  }

  // The difference, the bend, the divisor and the quotient.
  [[nodiscard]] double slope_steps() const { return std::isinf(bend_) ? 1 : 4; }
  // The most by which a loss to underflow can grow, apart from the slope and the gradient.
  [[nodiscard]] double amplification(std::size_t /*i*/) const { return 1 + (1 / divisor_); }

 private:
  template <class Real>
  [[nodiscard]] Real clamped(const Real& d) const {
    return std::isinf(bend_) ? d : -maximum(-maximum(d, Real(-bend_)), Real(-bend_));
  }

  std::vector<double> x_;
  std::vector<double> target_;
  double bend_;
  double divisor_;
};

// Binary cross-entropy of a probability, with PyTorch's limits on the logarithms and the divisor.
class Probability {
 public:
  explicit Probability(const Call& call)
      : x_(like_x(call, "x")),
        target_(like_x(call, "target")),
        weight_(like_x(call, "weight", 1)) {}

  template <class Real>
  [[nodiscard]] Real loss(std::size_t i) const {
    const auto surprise = [](const Real& p) { return -maximum(log(p), Real(kLeastLogarithm)); };
    return ((surprise(x_[i]) * target_[i]) + (surprise(Real(1) - x_[i]) * (Real(1) - target_[i]))) *
           weight_[i];
  }

  // Both parts are positive. Each has a logarithm, which may be stored, one less the target, a
  // product, the sum and the weight. Rounding 1 - x moves its logarithm by one rounding of 1.
  [[nodiscard]] Allowance of_loss(std::size_t i, double loss, const Roundoff& roundoff) const {
    const double relative = combined(roundoff.working(2 * kFloatLogUlps), roundoff.stored(5));
    return {.error = (relative * std::abs(loss)) + (3 * roundoff.stored_eta()) +
                     (std::abs(weight_[i]) * (roundoff.stored(1) + logarithm_error(1, roundoff)))};
  }

  template <class Real>
  [[nodiscard]] Real slope(std::size_t i) const {
    return (Real(x_[i]) - target_[i]) / divisor<Real>(i) * weight_[i];
  }

  // Two differences, a product, the quotient and the weight.
  [[nodiscard]] static double slope_steps() { return 5; }
  [[nodiscard]] double amplification(std::size_t i) const {
    return (1 + std::abs(weight_[i])) * (1 + (1 / divisor<double>(i)));
  }

 private:
  static constexpr double kLeastLogarithm = -100;
  static constexpr float kLeastDivisor = 1e-12F;

  template <class Real>
  [[nodiscard]] Real divisor(std::size_t i) const {
    return maximum((Real(1) - x_[i]) * x_[i], Real(kLeastDivisor));
  }

  std::vector<double> x_;
  std::vector<double> target_;
  std::vector<double> weight_;
};

// The same of a logit: (1 - t) x + (1 + (positive_weight - 1) t) log(1 + exp(-x)).
class Logit {
 public:
  explicit Logit(const Call& call)
      : x_(like_x(call, "x")),
        target_(like_x(call, "target")),
        weight_(like_x(call, "weight", 1)),
        positive_(like_x(call, "positive_weight", 1)) {}

  template <class Real>
  [[nodiscard]] Real loss(std::size_t i) const {
    const Real share = ((Real(positive_[i]) - 1.0) * target_[i]) + 1.0;
    return (((Real(1) - target_[i]) * x_[i]) + (share * softplus<Real>(i))) * weight_[i];
  }

  // The parts may cancel, so the steps act on their magnitudes: at most three for the share, and
  // the softplus, a product, the sum and the weight. The softplus is the logarithm of a sum between
  // 1 and 2, which an exponential's error moves by at most as much. Forms differ at infinite
  // logits.
  [[nodiscard]] Allowance of_loss(std::size_t i, double /*loss*/, const Roundoff& roundoff) const {
    const double share = (std::abs((positive_[i] - 1) * target_[i]) + 1) * std::abs(weight_[i]);
    const double magnitude =
        std::abs((1 - target_[i]) * x_[i] * weight_[i]) + (share * softplus<double>(i));
    const double of_softplus =
        exp_error(0, roundoff) + roundoff.working(1) + logarithm_error(2, roundoff);
    return {.error = (roundoff.stored(7) * magnitude) + (share * of_softplus) +
                     (3 * roundoff.stored_eta() * (1 + share)),
            .drift = roundoff.drift(magnitude),
            .may_overflow = magnitude > roundoff.storage_grid().largest(),
            .undefined = std::isinf(x_[i])};
  }

 private:
  template <class Real>
  [[nodiscard]] Real softplus(std::size_t i) const {
    return log(weight<Real>(-std::abs(x_[i]), 0) + 1.0) + std::max(-x_[i], 0.0);
  }

  std::vector<double> x_;
  std::vector<double> target_;
  std::vector<double> weight_;
  std::vector<double> positive_;
};

bool is_reduced_loss(const Call& call) { return call.text("reduction") != "none"; }

template <class Term>
class Loss {
 public:
  explicit Loss(const Call& call)
      : term_(call),
        format_(output_format(call, "x")),
        shape_(call.input("x").shape()),
        size_(element_count(shape_)),
        reduced_(is_reduced_loss(call)),
        averaged_(call.text("reduction") == "mean") {}

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"out", format_, reduced_ ? Shape() : shape_}};
  }
  [[nodiscard]] std::size_t lanes() const { return reduced_ ? 1 : size_; }
  [[nodiscard]] std::size_t lane_length() const { return reduced_ ? size_ : 1; }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    if (!reduced_) {
      out.emplace_back(lane, term_.template loss<Real>(lane));
      return;
    }
    Sum<Real> sum;
    for (std::size_t i = 0; i < size_; ++i) sum.add(term_.template loss<Real>(i));
    out.emplace_back(lane, sum.total() / divisor());
  }

  // A loss's drift is measured against at least 1.
  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    std::vector<double> losses(size_);
    Allowance all{.drift = 0};
    for (std::size_t i = 0; i < size_; ++i) {
      losses[i] = term_.template loss<double>(i);
      Allowance own = term_.of_loss(i, losses[i], roundoff);
      if (std::isinf(own.drift)) own.drift = roundoff.drift(std::abs(losses[i]));
      all.error += own.error;
      all.drift += own.drift;
      all.may_overflow |= own.may_overflow;
      all.undefined |= own.undefined;
      own.drift = std::max(own.drift, roundoff.drift(1));
      if (!reduced_) out[i] = own;
    }
    if (!reduced_) return;
    Terms terms = terms_of(losses, roundoff);
    terms.spacing = 0;
    out[0] =
        averaged_ ? mean_allowance(losses, truths[0].value, roundoff) : terms.allowance(roundoff);
    const double carried = combined(roundoff.summed(terms.count), roundoff.stored(1));
    out[0].error += (1 + carried) * all.error / divisor();
    out[0].drift = std::max(all.drift / divisor(), roundoff.drift(1));
    out[0].may_overflow |= all.may_overflow;
    out[0].undefined = all.undefined;
  }

 private:
  [[nodiscard]] double divisor() const { return averaged_ ? static_cast<double>(size_) : 1; }

  Term term_;
  Format format_;
  Shape shape_;
  std::size_t size_;
  bool reduced_;
  bool averaged_;
};

// grad_out * slope / count
template <class Term>
class LossBackward : public Elementwise<LossBackward<Term>> {
 public:
  explicit LossBackward(const Call& call)
      : Elementwise<LossBackward>(call),
        term_(call),
        grad_(like_x(call, "grad_out")),
        count_(call.number("count", 1)) {}

  template <class Real>
  [[nodiscard]] Real value(std::size_t i) const {
    return term_.template slope<Real>(i) * grad_[i] / count_;
  }

  // The count's reciprocal and two products add three steps. Each can underflow, and later factors
  // magnify that. It is drift once it costs the result half of its digits.
  [[nodiscard]] Allowance allowance(std::size_t i, double truth, const Roundoff& roundoff) const {
    const double slope = std::abs(term_.template slope<double>(i));
    const double grad = std::abs(grad_[i]);
    const double eta = 3 * roundoff.stored_eta();
    const double underflow = eta * (1 + grad) * (1 + slope) * term_.amplification(i);
    return {.error = (roundoff.stored(term_.slope_steps() + 3) * std::abs(truth)) + underflow,
            .drift = roundoff.drift(std::max(std::abs(truth), grad / count_)) +
                     (eta * (1 + slope) * term_.amplification(i)),
            .may_overflow = std::max(slope, slope * grad) > roundoff.storage_grid().largest()};
  }

 private:
  Term term_;
  std::vector<double> grad_;
  double count_;
};

std::vector<Axis> loss_axes(const Call& call) {
  return is_reduced_loss(call) ? lane_axes(call) : elementwise_axes(call);
}

// Beside a target of zero, only the spikes add to the loss.
void distance_probes(const Call& call, Effort /*effort*/, const ProbeSink& put) {
  put(lane_slots(with_constant(call, "target", 0), "x").probe(Pattern::spikes));
}

// No input makes these terms exact, or most of them zero.
void no_loss_probes(const Call& /*call*/, Effort /*effort*/, const ProbeSink& /*put*/) {}

}  // namespace

const Rule kDistanceLossRule{problem_of<Loss<Distance>>, loss_axes, distance_probes};
const Rule kDistanceLossBackwardRule{problem_of<LossBackward<Distance>>, elementwise_axes,
                                     no_loss_probes};
const Rule kProbabilityLossRule{problem_of<Loss<Probability>>, loss_axes, no_loss_probes};
const Rule kProbabilityLossBackwardRule{problem_of<LossBackward<Probability>>, elementwise_axes,
                                        no_loss_probes};
const Rule kLogitLossRule{problem_of<Loss<Logit>>, loss_axes, no_loss_probes};

}  // namespace samebits
