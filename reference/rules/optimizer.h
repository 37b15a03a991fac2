// What the optimizers' rules share.
//
// Unfused 16-bit steps run one tensor operation at a time. So each coefficient, each product and
// each sum may be stored.
#pragma once

#include <cmath>
#include <vector>

#include "reference/roundoff.h"
#include "reference/rule.h"

namespace samebits {

extern const Rule kAdagradRule;
extern const Rule kSgdRule;

// An intermediate's true value, and how far from it a legal evaluation can be.
struct Inexact {
  double value;
  double error = 0;

  [[nodiscard]] double most() const { return std::abs(value) + error; }
  friend Inexact operator+(Inexact a, Inexact b) { return {a.value + b.value, a.error + b.error}; }
};

// Carries an error through the operations of a step.
class StepRounding {
 public:
  explicit StepRounding(const Roundoff& roundoff)
      : roundoff_(roundoff),
        once_(roundoff.stored(1)),
        thrice_(roundoff.stored(3)),
        eta_(roundoff.stored_eta()),
        before_output_(roundoff.before_output()) {}

  [[nodiscard]] Inexact read(double x) const {
    return {x, roundoff_.flushes() ? roundoff_.flushed_part(x) : 0};
  }
  [[nodiscard]] Inexact stored(Inexact x) const {
    return {x.value, x.error + (once_ * x.most()) + eta_};
  }
  [[nodiscard]] Inexact coefficient(double c) const {
    return roundoff_.storage_grid().round(c) == c ? read(c) : stored({c});
  }
  [[nodiscard]] Inexact times(Inexact a, Inexact b) const {
    if (a.value == 1 && a.error == 0) return b;
    return stored({a.value * b.value, (std::abs(a.value) * b.error) + (a.error * b.most())});
  }
  // g + decay * p. In float16 a small `decay` can underflow before it meets p.
  [[nodiscard]] Inexact decayed(Inexact g, double decay, double p) const {
    const double sum = g.value + (decay * p);
    return {sum, g.error + (thrice_ * std::abs(decay * p)) + (once_ * (std::abs(sum) + g.error)) +
                     (eta_ * (3 + std::abs(p)))};
  }
  // An output's allowance, which leaves out its last rounding.
  [[nodiscard]] double allowed(Inexact x) const { return x.error + (before_output_ * x.most()); }

 private:
  Roundoff roundoff_;
  double once_;
  double thrice_;
  double eta_;
  double before_output_;
};

// The gradient that a step follows: g / grad_scale, negated to maximize, plus decay * p.
class StepGradient {
 public:
  StepGradient(const Call& call, double decay);

  template <class Real>
  [[nodiscard]] Real unscaled(double g) const {
    return std::abs(divisor_) == 1 ? Real(g * divisor_) : Real(g) / divisor_;
  }
  template <class Real>
  [[nodiscard]] Real value(double g, double p) const {
    return decay_ == 0 ? unscaled<Real>(g) : unscaled<Real>(g) + (Real(p) * decay_);
  }
  [[nodiscard]] Inexact bounded(double g, double p, const StepRounding& rounding) const {
    Inexact result{unscaled<double>(g), rounding.read(g).error};
    if (std::abs(divisor_) != 1) {
      result = rounding.stored({result.value, result.error / std::abs(divisor_)});
    }
    return decay_ == 0 ? result : rounding.decayed(result, decay_, p);
  }

 private:
  double divisor_;
  double decay_;
};

// Every input and output of a step has the parameter's shape.
std::vector<Axis> step_axes(const Call& call, const std::vector<std::string>& outputs);
// For the steps that have no probes of their own.
void step_probes(const Call& call, Effort effort, const ProbeSink& put);

}  // namespace samebits
