// sigmoid, and silu and gelu, which are x times a gate between 0 and 1.
#include "reference/probes/elementwise.h"
#include "reference/rules/elementwise.h"
#include "reference/rules/function_errors.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

template <class Real>
Real sigmoid(const Real& x) {
  return Real(1) / (Real(1) + exp(-x));
}

double sigmoid_error(const Roundoff& roundoff) { return roundoff.working(kSigmoidRoundings); }

// The gate may be stored; two products follow. -inf times a closed gate is NaN, or its limit.
Allowance gated(double x, double truth, double of_gate, const Roundoff& roundoff) {
  const double moved = (std::abs(x) * (of_gate + roundoff.stored_eta())) + roundoff.flushed_part(x);
  const double relative = combined(roundoff.stored(1), roundoff.working(2));
  return {.error = moved + (relative * (std::abs(truth) + moved)) + (2 * roundoff.eta()),
          .undefined = x == -kUnbounded};
}

class Sigmoid : public Elementwise<Sigmoid> {
 public:
  explicit Sigmoid(const Call& call) : Elementwise(call) {}

  template <class Real>
  [[nodiscard]] Real value(std::size_t i) const {
    return sigmoid(Real(x_[i]));
  }

  [[nodiscard]] static Allowance allowance(std::size_t /*i*/, double /*truth*/,
                                           const Roundoff& roundoff) {
    return {.error = sigmoid_error(roundoff)};
  }
};

class Silu : public Elementwise<Silu> {
 public:
  explicit Silu(const Call& call) : Elementwise(call) {}

  template <class Real>
  [[nodiscard]] Real value(std::size_t i) const {
    return sigmoid(Real(x_[i])) * x_[i];
  }

  [[nodiscard]] Allowance allowance(std::size_t i, double truth, const Roundoff& roundoff) const {
    return gated(x_[i], truth, sigmoid_error(roundoff), roundoff);
  }
};

class Gelu : public Elementwise<Gelu> {
 public:
  explicit Gelu(const Call& call) : Elementwise(call) {
    const std::string form = call.has("approximate") ? call.text("approximate") : "none";
    require(call, form == "none" || form == "tanh", "approximate='none' or 'tanh'");
    by_tanh_ = form == "tanh";
  }

  template <class Real>
  [[nodiscard]] Real value(std::size_t i) const {
    static const Real kRootHalf = sqrt(Real(0.5));
    // Pi to 107 bits, far below any allowance.
    static const Real kScale = sqrt(Real(8) / (Real(0x1.921fb54442d18p1) + 0x1.1a62633145c07p-53));
    const Real x = x_[i];
    if (by_tanh_) return x * sigmoid(kScale * (x + (x * x * x * 0.044715)));
    return x * (Real(1) + erf(x * kRootHalf)) * 0.5;
  }

  // The argument's relative error, of eight roundings or two, meets |z f'(z)| < 1/4 for either
  // gate. The exact form's gate has half of erf's error, and a sum.
  [[nodiscard]] Allowance allowance(std::size_t i, double truth, const Roundoff& roundoff) const {
    const double of_erf =
        roundoff.working_grid() == kFloat32 ? kFloatErfError : roundoff.working(2 * kFunctionUlps);
    const double of_gate = by_tanh_ ? sigmoid_error(roundoff) : (of_erf / 2) + roundoff.working(1);
    Allowance allowance = gated(x_[i], truth, of_gate + roundoff.working(2), roundoff);
    // x (1 + erf) may be formed before it is halved.
    allowance.may_overflow = std::isfinite(truth) && truth > roundoff.storage_grid().largest() / 2;
    return allowance;
  }

 private:
  bool by_tanh_;
};

}  // namespace

const Rule kSigmoidRule{problem_of<Sigmoid>, elementwise_axes, signed_probes};
const Rule kSiluRule{problem_of<Silu>, elementwise_axes, signed_probes};
const Rule kGeluRule{problem_of<Gelu>, elementwise_axes, signed_probes};

}  // namespace samebits
