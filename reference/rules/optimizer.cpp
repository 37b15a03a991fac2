#include "reference/rules/optimizer.h"

#include "reference/probes/elementwise.h"
#include "reference/probes/slots.h"
#include "reference/rules/elementwise.h"

namespace samebits {
namespace {

// x * factor / divisor, where one of the two is 1: how a gradient loses the loss's scale.
class Unscale : public Elementwise<Unscale> {
 public:
  explicit Unscale(const Call& call)
      : Elementwise(call), factor_(call.number("factor", 1)), divisor_(call.number("divisor", 1)) {
    require(call, factor_ == 1 || divisor_ == 1, "a factor or a divisor, not both");
  }

  template <class Real>
  [[nodiscard]] Real value(std::size_t i) const {
    return divisor_ == 1 ? Real(x_[i]) * factor_ : Real(x_[i]) / divisor_;
  }

  // One rounding besides the last: of the factor or the reciprocal, or of a wider result.
  [[nodiscard]] Allowance allowance(std::size_t i, double truth, const Roundoff& roundoff) const {
    const double flushed = roundoff.flushed_part(x_[i]) > 0 ? std::abs(truth) : 0;
    return {.error = (roundoff.working(1) * std::abs(truth)) + flushed + roundoff.eta()};
  }

 private:
  double factor_;
  double divisor_;
};

}  // namespace

StepGradient::StepGradient(const Call& call, double decay)
    : divisor_(call.number("grad_scale", 1) * (call.flag("maximize") ? -1 : 1)), decay_(decay) {}

std::vector<Axis> step_axes(const Call& call, const std::vector<std::string>& outputs) {
  std::vector<Axis> axes = elementwise_axes(call);
  for (std::size_t dim = 0; dim < axes.size(); ++dim) {
    axes[dim].results.clear();
    for (const std::string& output : outputs) axes[dim].results.emplace_back(output, dim);
  }
  return axes;
}

void step_probes(const Call& call, Effort /*effort*/, const ProbeSink& put) {
  // A parameter's own rounding can swallow a small update; from zero, the output is the update.
  put({"zero parameters", with_constant(call, "p", 0)});
  put({"zero gradients", with_constant(call, "g", 0)});
}

const Rule kUnscaleRule{problem_of<Unscale>, elementwise_axes, signed_probes};

}  // namespace samebits
