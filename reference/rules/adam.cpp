// The allowance covers every form in use: the moments as b*m + (1-b)*g, as m + (1-b)*(g-m) or as
// nested FMAs; the step size applied before or after the division; and betas and bias corrections
// held in the working format, as CUDA's fused kernel holds them.
//
// Unfused 16-bit steps run one tensor operation at a time. So each coefficient, each product with
// one, the decayed gradient and parameter, the moments, the root, its quotient and the denominator
// may be stored.
#include "reference/rules/adam.h"

#include <tuple>
#include <vector>

#include "reference/formula.h"
#include "reference/rules/optimizer.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

// The errors of one step, element by element. What does not depend on the element is kept.
class AdamErrors {
 public:
  AdamErrors(const AdamOptions& options, std::int64_t step, const Roundoff& roundoff)
      : options_(options),
        rounding_(roundoff),
        beta1_(beta_of(options.beta1, step, roundoff)),
        beta2_(beta_of(options.beta2, step, roundoff)),
        scale_(1 / std::sqrt(beta2_.correction)),
        step_size_(options.lr / beta1_.correction),
        working_(roundoff.working(1)),
        eta_(roundoff.eta()),
        stored_eta_(roundoff.stored_eta()),
        of_monomial_(combined(roundoff.stored(2), roundoff.working(4))),
        of_denominator_(combined(of_reciprocal(beta2_.of_correction / (2 - beta2_.of_correction)),
                                 roundoff.stored(4), roundoff.working(5))),
        of_quotient_(
            combined(of_reciprocal(beta1_.of_correction), roundoff.stored(1), roundoff.working(4))),
        of_decayed_(combined(roundoff.stored(2), roundoff.working(1))) {}

  [[nodiscard]] const StepRounding& rounding() const { return rounding_; }

  // Returns the errors of the four outputs, given the old state and the true new one.
  [[nodiscard]] AdamState<double> operator()(const AdamState<double>& old, Inexact gradient,
                                             const AdamState<double>& next) const {
    const double g = std::abs(gradient.value);
    const double of_g = gradient.error;
    AdamState<double> errors;
    errors.m = of_moment(beta1_, std::abs(old.m), g, of_g);
    // (1-b) g can underflow before it meets the second g.
    errors.v = of_moment(beta2_, old.v, g * g, of_g * ((2 * g) + of_g)) + (eta_ * g);
    const bool v_may_count =
        !options_.amsgrad || old.v_max <= next.v + once_stored(next.v, errors.v);
    errors.v_max = (v_may_count ? errors.v : 0) + rounding_.read(old.v_max).error;
    const double second = options_.amsgrad ? next.v_max : next.v;
    // An infinite second moment stops the parameter.
    const double update = std::isinf(second)
                              ? 0
                              : of_update(std::abs(next.m), once_stored(next.m, errors.m), second,
                                          once_stored(second, errors.v_max));
    errors.p = rounding_.allowed({next.p, update + of_decay(old.p)});
    return errors;
  }

 private:
  struct Beta {
    double value;
    double shift;          // on being rounded to the working format
    double correction;     // 1 - beta^step
    double of_correction;  // relative
  };

  // beta^step moves with beta, and pow is within 4.5 ULP (9u; CUDA's powf). The difference from one
  // magnifies both.
  static Beta beta_of(double beta, std::int64_t step, const Roundoff& roundoff) {
    const double shift = std::abs(roundoff.working_grid().round(beta) - beta);
    const double raised = to_double(power(Ball(beta), step));
    const double correction = to_double(Ball(1) - power(Ball(beta), step));
    const double moved = shift == 0 ? 0 : compounded(shift / beta, static_cast<double>(step));
    const double of_power = scaled(combined(moved, roundoff.working(9)), raised);
    return {beta, shift, correction, combined(of_power / correction, roundoff.working(1))};
  }

  // Expanded, every form has monomials of magnitude (2-b) |old| + (1-b) |term| at most. Each passes
  // a stored coefficient, a stored product and at most four other roundings. Unfused,
  // term - b * term also rounds a product as large as the term itself.
  [[nodiscard]] double of_moment(const Beta& beta, double old, double term, double of_term) const {
    const double moved = (beta.shift * (old + term + of_term)) + ((1 - beta.value) * of_term);
    const double magnitude = ((2 - beta.value) * old) + ((1 - beta.value) * term) + moved;
    return moved + (of_monomial_ * magnitude) + (working_ * (term + of_term)) + (3 * stored_eta_);
  }

  [[nodiscard]] double once_stored(double value, double error) const {
    return rounding_.stored({value, error}).error;
  }

  // The update is lr m / (c1 d), with d = sqrt(v) / sqrt(c2) + eps. Underflow in v is not
  // symmetric after the root, so d's fall and rise are bounded apart. Besides four stored
  // intermediates, d has two roots within 1 ULP (4u) and a reciprocal; the update has lr, a stored
  // step size, a product and a quotient.
  [[nodiscard]] double of_update(double m, double of_m, double v, double of_v) const {
    const double root = std::sqrt(v);
    const double root_fall = scale_ * (of_v < v ? of_v / (root + std::sqrt(v - of_v)) : root);
    const double root_rise = scale_ * of_v / (root + std::sqrt(v + of_v));
    const double d = (root * scale_) + options_.eps;
    const double underflow = stored_eta_ * (2 + scale_);
    const double fall = root_fall + (of_denominator_ * (d - root_fall)) + underflow;
    const double rise = root_rise + (of_denominator_ * (d + root_rise)) + underflow;
    if (!(fall < d)) return kUnbounded;
    const double total = combined(std::max(fall / (d - fall), rise / (d + rise)), of_quotient_);
    // The product of m and the step size can underflow before the division.
    const double numerator = (step_size_ * of_m) + eta_;
    return ((numerator + (total * ((step_size_ * m) + numerator))) / d) + eta_;
  }

  [[nodiscard]] double of_decay(double p) const {
    const double flushed = rounding_.read(p).error;
    if (!options_.decoupled || options_.weight_decay == 0) return flushed;
    return (of_decayed_ * std::abs(p)) + stored_eta_ + flushed;
  }

  AdamOptions options_;
  StepRounding rounding_;
  Beta beta1_;
  Beta beta2_;
  double scale_;
  double step_size_;
  double working_;
  double eta_;
  double stored_eta_;
  double of_monomial_;
  double of_denominator_;
  double of_quotient_;
  double of_decayed_;
};

// Outputs: p, m, v, and v_max for amsgrad.
class Adam {
 public:
  explicit Adam(const Call& call)
      : format_(output_format(call, "p")),
        shape_(call.input("p").shape()),
        options_(adam_options(call)),
        gradient_(call, options_.decoupled ? 0 : options_.weight_decay),
        step_(call.integer("step")),
        steps_({options_, step_}, {options_, step_}, {options_, step_}),
        p_(call.input("p").values()),
        g_(values_like(call, "g", format_, shape_)),
        m_(values_like(call, "m", format_, shape_)),
        v_(values_like(call, "v", format_, shape_)),
        v_max_(options_.amsgrad ? values_like(call, "v_max", format_, shape_)
                                : std::vector<double>(p_.size())) {
    require(call, step_ >= 1, "a step that counts from 1");
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    std::vector<OutputSpec> specs{
        {"p", format_, shape_}, {"m", format_, shape_}, {"v", format_, shape_}};
    if (options_.amsgrad) specs.push_back({"v_max", format_, shape_});
    return specs;
  }
  [[nodiscard]] std::size_t lanes() const { return p_.size(); }
  [[nodiscard]] static std::size_t lane_length() { return 1; }

  template <class Real>
  void evaluate(std::size_t i, Values<Real>& out) const {
    const auto next = std::get<AdamStep<Real>>(steps_)({p_[i], m_[i], v_[i], v_max_[i]},
                                                       gradient_.unscaled<Real>(g_[i]));
    out.emplace_back(i, next.p);
    out.emplace_back(lanes() + i, next.m);
    out.emplace_back((2 * lanes()) + i, next.v);
    if (options_.amsgrad) out.emplace_back((3 * lanes()) + i, next.v_max);
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    const AdamErrors errors_of(options_, step_, roundoff);
    const double largest = roundoff.storage_grid().largest();
    const double largest_working = roundoff.working_grid().largest();
    const std::size_t n = lanes();
    for (std::size_t i = 0; i < n; ++i) {
      const AdamState<double> next{truths[i].value, truths[n + i].value, truths[(2 * n) + i].value,
                                   options_.amsgrad ? truths[(3 * n) + i].value : 0};
      const Inexact g = gradient_.bounded(g_[i], p_[i], errors_of.rounding());
      const AdamState<double> errors = errors_of({p_[i], m_[i], v_[i], v_max_[i]}, g, next);
      // g - b*g is NaN for an infinite gradient where (1-b)*g is infinite, and so is m + b*(g-m).
      const bool infinite = !std::isfinite(g.value + m_[i] + v_[i] + v_max_[i]);
      const bool overflows = g.value * g.value > largest;
      // The update is lost where the second moment overflows.
      const bool stops =
          !infinite && (next.v + errors.v > largest || g.value * g.value > largest_working);
      // The denominator can underflow to zero, as epsilon does in float16.
      const bool unbounded = !(errors.p < kUnbounded);
      out[i] = {.error = unbounded ? kUnbounded : errors.p,
                .blind = unbounded,
                .may_overflow = stops,
                .overflow_divides = stops,
                .may_be_nan = unbounded};
      out[n + i] = {.error = errors.m, .may_be_nan = infinite};
      out[(2 * n) + i] = {.error = errors.v, .may_overflow = overflows, .may_be_nan = infinite};
      // IEEE 754 has both a maximum that keeps a NaN and one that drops it.
      if (options_.amsgrad) {
        out[(3 * n) + i] = {
            .error = errors.v_max, .may_overflow = overflows, .undefined = infinite};
      }
    }
  }

 private:
  Format format_;
  Shape shape_;
  AdamOptions options_;
  StepGradient gradient_;
  std::int64_t step_;
  std::tuple<AdamStep<double>, AdamStep<Ball>, AdamStep<Mpfr>> steps_;
  std::vector<double> p_;
  std::vector<double> g_;
  std::vector<double> m_;
  std::vector<double> v_;
  std::vector<double> v_max_;
};

std::vector<Axis> adam_axes(const Call& call) {
  return call.has_input("v_max") ? step_axes(call, {"p", "m", "v", "v_max"})
                                 : step_axes(call, {"p", "m", "v"});
}

}  // namespace

AdamOptions adam_options(const Call& call) {
  const AdamOptions options{.lr = call.number("lr"),
                            .beta1 = call.number("beta1"),
                            .beta2 = call.number("beta2"),
                            .eps = call.number("eps"),
                            .weight_decay = call.number("weight_decay", 0),
                            .decoupled = call.operation == "adamw",
                            .amsgrad = call.has_input("v_max")};
  require(call, options.beta1 >= 0 && options.beta1 < 1 && options.beta2 >= 0 && options.beta2 < 1,
          "betas from 0 to below 1");
  require(call, options.lr >= 0 && options.eps >= 0, "lr and eps that are not negative");
  return options;
}

const Rule kAdamRule{problem_of<Adam>, adam_axes, adam_probes, adam_experiments};

}  // namespace samebits
