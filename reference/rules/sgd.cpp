// One step of SGD, as torch.optim defines it. The allowance follows the formula operation by
// operation; fusing some of them only drops roundings.
#include "reference/formula.h"
#include "reference/rules/optimizer.h"

namespace samebits {
namespace {

// Outputs: p, and m if there is momentum. Without an input m, this is the first step.
class Sgd {
 public:
  explicit Sgd(const Call& call)
      : format_(output_format(call, "p")),
        shape_(call.input("p").shape()),
        gradient_(call, call.number("weight_decay", 0)),
        lr_(call.number("lr")),
        momentum_(call.number("momentum", 0)),
        dampening_(call.number("dampening", 0)),
        nesterov_(call.flag("nesterov") && momentum_ != 0),
        continues_(call.has_input("m") && momentum_ != 0),
        p_(call.input("p").values()),
        g_(values_like(call, "g", format_, shape_)),
        m_(continues_ ? values_like(call, "m", format_, shape_) : std::vector<double>()) {}

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    std::vector<OutputSpec> specs{{"p", format_, shape_}};
    if (momentum_ != 0) specs.push_back({"m", format_, shape_});
    return specs;
  }
  [[nodiscard]] std::size_t lanes() const { return p_.size(); }
  [[nodiscard]] static std::size_t lane_length() { return 1; }

  template <class Real>
  void evaluate(std::size_t i, Values<Real>& out) const {
    const Real g = gradient_.value<Real>(g_[i], p_[i]);
    const Real m = continues_ ? (Real(m_[i]) * momentum_) + ((Real(1) - dampening_) * g) : g;
    const Real direction = nesterov_ ? g + (m * momentum_) : m;
    out.emplace_back(i, Real(p_[i]) - (direction * lr_));
    if (momentum_ != 0) out.emplace_back(lanes() + i, m);
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(format_, arithmetic);
    const StepRounding rounding(roundoff);
    const double largest = roundoff.storage_grid().largest();
    const Inexact rate = rounding.coefficient(-lr_);
    const Inexact momentum = rounding.coefficient(momentum_);
    // The dampening may be rounded before it is taken from one.
    Inexact share = rounding.coefficient(1 - dampening_);
    share.error += roundoff.working(1) * std::abs(dampening_);
    for (std::size_t i = 0; i < lanes(); ++i) {
      const Inexact g = gradient_.bounded(g_[i], p_[i], rounding);
      const Inexact m =
          continues_ ? rounding.times(momentum, rounding.read(m_[i])) + rounding.times(share, g)
                     : g;
      const Inexact kept = continues_ ? rounding.stored(m) : m;
      const Inexact direction =
          nesterov_ ? rounding.stored(g + rounding.times(momentum, kept)) : kept;
      const Inexact update = rounding.times(rate, direction);
      // A coefficient that underflows makes NaN of an infinity.
      const bool infinite = !std::isfinite(m.value);
      out[i] = {.error = rounding.allowed(rounding.read(p_[i]) + update),
                .may_overflow =
                    std::max({g.most(), kept.most(), direction.most(), update.most()}) > largest,
                .may_be_nan = infinite};
      if (momentum_ == 0) continue;
      out[lanes() + i] = {
          .error = rounding.allowed(m), .may_overflow = g.most() > largest, .may_be_nan = infinite};
    }
  }

 private:
  Format format_;
  Shape shape_;
  StepGradient gradient_;
  double lr_;
  double momentum_;
  double dampening_;
  bool nesterov_;
  bool continues_;
  std::vector<double> p_;
  std::vector<double> g_;
  std::vector<double> m_;
};

std::vector<Axis> sgd_axes(const Call& call) {
  return call.flag("momentum") ? step_axes(call, {"p", "m"}) : step_axes(call, {"p"});
}

}  // namespace

const Rule kSgdRule{problem_of<Sgd>, sgd_axes, step_probes};

}  // namespace samebits
