#include "reference/rules/optimizer.h"

#include "reference/probes/slots.h"

namespace samebits {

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

}  // namespace samebits
