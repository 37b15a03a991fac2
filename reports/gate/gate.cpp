#include "reports/gate/gate.h"

#include "core/error.h"
#include "reports/gate/baseline.h"

namespace samebits {
namespace {

bool fails(const Finding& finding, const GateOptions& options) {
  if (finding.kind == FindingKind::untested_gpu) return !options.allow_untested_gpu;
  return finding.serious() || (options.strict && !finding.requested());
}

}  // namespace

Gate check(const Report& report, const KnownFindings& known, const GateOptions& options) {
  if (report.runs.empty()) throw Error("there is no run to check");
  const std::vector<Finding> findings = findings_of(report, known);
  Gate gate;
  std::optional<Baseline> baseline;
  if (options.baseline != nullptr) {
    baseline.emplace(report, findings, *options.baseline, known);
    gate.failures = baseline->regressions();
    gate.baseline = baseline->counts();
  }
  for (const Finding& finding : findings) {
    if (!fails(finding, options)) {
      gate.tolerated.push_back(finding);
    } else if (baseline && baseline->had(finding)) {
      gate.in_baseline.push_back(finding);
    } else {
      gate.failures.push_back(finding);
    }
  }
  sort_gravest_first(gate.failures);
  return gate;
}

}  // namespace samebits
