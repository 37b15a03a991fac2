// sqrt, rsqrt, exp, log, tanh and erf, against the errors that their libraries document.
#include "reference/probes/elementwise.h"
#include "reference/rules/elementwise.h"
#include "reference/rules/function_errors.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

enum class Name : std::uint8_t { sqrt, rsqrt, exp, log, tanh, erf };

double ulps_of(Name name, double x, const Grid& grid) {
  if (name == Name::sqrt) return kSqrtUlps;
  if (name == Name::log) return grid == kFloat32 ? kFloatLogUlps : kDoubleLogUlps;
  // Further out, the result is zero or infinite.
  if (name == Name::exp && grid == kFloat32) return fast_exp_ulps(std::min(std::abs(x), 128.0));
  return kFunctionUlps;
}

template <Name kName>
class Function : public Elementwise<Function<kName>> {
 public:
  explicit Function(const Call& call) : Elementwise<Function>(call) {}

  template <class Real>
  [[nodiscard]] Real value(std::size_t i) const {
    return apply(Real(this->x_[i]));
  }

  [[nodiscard]] Allowance allowance(std::size_t i, double truth, const Roundoff& roundoff) const {
    const Grid& grid = roundoff.working_grid();
    // Allowances leave out the last rounding, which is half an ULP unless the output is narrower.
    const double ulps = ulps_of(kName, this->x_[i], grid) - (roundoff.is_16_bit() ? 0 : 0.5);
    // Just below a power of two, the result may lie in the next binade.
    const double ulp = grid.ulp(truth * (1 + roundoff.working(2 * ulps)));
    double error = ulps * ulp;
    // The root may be stored before it is inverted.
    if (kName == Name::rsqrt && roundoff.is_16_bit())
      error += of_reciprocal(roundoff.stored(1)) * truth;
    if (kName == Name::erf && grid == kFloat32) error = std::max(error, kFloatErfError);
    if (roundoff.flushed_part(this->x_[i]) > 0) error += std::abs(truth - apply(0.0));
    return {.error = error};
  }

 private:
  template <class Real>
  static Real apply(const Real& x) {
    switch (kName) {
      case Name::sqrt:
        return sqrt(x);
      case Name::rsqrt:
        return Real(1) / sqrt(x);
      case Name::exp:
        return exp(x);
      case Name::log:
        return log(x);
      case Name::tanh:
        return tanh(x);
      case Name::erf:
        break;
    }
    return erf(x);
  }
};

}  // namespace

const Rule kSqrtRule{problem_of<Function<Name::sqrt>>, elementwise_axes, positive_probes};
const Rule kRsqrtRule{problem_of<Function<Name::rsqrt>>, elementwise_axes, positive_probes};
const Rule kExpRule{problem_of<Function<Name::exp>>, elementwise_axes, signed_probes};
const Rule kLogRule{problem_of<Function<Name::log>>, elementwise_axes, positive_probes};
const Rule kTanhRule{problem_of<Function<Name::tanh>>, elementwise_axes, signed_probes};
const Rule kErfRule{problem_of<Function<Name::erf>>, elementwise_axes, signed_probes};

}  // namespace samebits
