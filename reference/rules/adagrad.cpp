// One step of Adagrad, as torch.optim defines it: v += g^2, then p -= rate * g / (sqrt(v) + eps),
// where rate = lr / (1 + (step - 1) * lr_decay).
#include "reference/formula.h"
#include "reference/rules/function_errors.h"
#include "reference/rules/optimizer.h"

namespace samebits {
namespace {

// Outputs: p and v.
class Adagrad {
 public:
  explicit Adagrad(const Call& call)
      : format_(output_format(call, "p")),
        shape_(call.input("p").shape()),
        gradient_(call, call.number("weight_decay", 0)),
        lr_(call.number("lr")),
        lr_decay_(call.number("lr_decay", 0)),
        eps_(call.number("eps")),
        steps_before_(call.number("step") - 1),
        p_(call.input("p").values()),
        g_(values_like(call, "g", format_, shape_)),
        v_(values_like(call, "v", format_, shape_)) {
    require(call, steps_before_ >= 0, "a step that counts from 1");
    require(call, lr_decay_ >= 0 && eps_ >= 0, "lr_decay and eps that are not negative");
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"p", format_, shape_}, {"v", format_, shape_}};
  }
  [[nodiscard]] std::size_t lanes() const { return p_.size(); }
  [[nodiscard]] static std::size_t lane_length() { return 1; }

  template <class Real>
  void evaluate(std::size_t i, Values<Real>& out) const {
    const Real g = gradient_.value<Real>(g_[i], p_[i]);
    const Real v = Real(v_[i]) + (g * g);
    out.emplace_back(i, Real(p_[i]) - (rate<Real>() * g / (sqrt(v) + eps_)));
    out.emplace_back(lanes() + i, v);
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    const StepRounding rounding(roundoff);
    const double largest = roundoff.storage_grid().largest();
    // lr, lr_decay, their product with the step, the sum and the quotient are each rounded.
    const Inexact step_size =
        rounding.stored({-rate<double>(), roundoff.working(5) * std::abs(rate<double>())});
    const Inexact eps = rounding.coefficient(eps_);
    const double of_root = roundoff.working(2 * kSqrtUlps);
    for (std::size_t i = 0; i < lanes(); ++i) {
      const Inexact g = gradient_.bounded(g_[i], p_[i], rounding);
      const Inexact v = rounding.read(v_[i]) + rounding.times(g, g);
      const Inexact kept = rounding.stored(v);
      const Inexact d = rounding.stored(rounding.stored(root_of(kept, of_root)) + eps);
      // An infinite sum stops the parameter. A denominator that can underflow, as epsilon does in
      // float16, bounds nothing.
      const bool stopped = std::isinf(v.value);
      const bool unbounded = !stopped && !(d.error < d.value);
      const Inexact inverse{1 / d.value, stopped ? 0 : of_reciprocal(d.error / d.value) / d.value};
      // The quotient comes before or after the product with the step size.
      const Inexact first = rounding.times(step_size, rounding.times(g, inverse));
      const Inexact last = rounding.times(rounding.times(step_size, g), inverse);
      const Inexact p = rounding.read(p_[i]) + (first.error > last.error ? first : last);
      const bool overflows = !stopped && kept.most() > largest;
      out[i] = {.error = unbounded ? kUnbounded : rounding.allowed(p),
                .blind = unbounded,
                .may_overflow = overflows,
                .overflow_divides = overflows,
                .may_be_nan = unbounded};
      out[lanes() + i] = {.error = rounding.allowed(v)};
    }
  }

 private:
  template <class Real>
  [[nodiscard]] Real rate() const {
    return Real(lr_) / (Real(1) + (Real(steps_before_) * lr_decay_));
  }

  // The root falls further than it rises, unless it reaches zero.
  static Inexact root_of(Inexact v, double relative) {
    const double root = std::sqrt(v.value);
    const double moved =
        v.error < v.value ? v.error / (root + std::sqrt(v.value - v.error)) : std::sqrt(v.error);
    return {root, moved + (relative * (root + moved))};
  }

  Format format_;
  Shape shape_;
  StepGradient gradient_;
  double lr_;
  double lr_decay_;
  double eps_;
  double steps_before_;
  std::vector<double> p_;
  std::vector<double> g_;
  std::vector<double> v_;
};

std::vector<Axis> adagrad_axes(const Call& call) { return step_axes(call, {"p", "v"}); }

}  // namespace

const Rule kAdagradRule{problem_of<Adagrad>, adagrad_axes, step_probes};

}  // namespace samebits
