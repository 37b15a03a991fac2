#include <fmt/format.h>

#include <algorithm>

#include "reports/text.h"
#include "reports/views/answers.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

bool has_gpu(const std::vector<Finding>& findings) {
  return std::ranges::any_of(
      findings, [](const Finding& finding) { return finding.kind == FindingKind::untested_gpu; });
}

Section notes_section(const Gate& gate, const ViewOptions& options) {
  Lines lines;
  if (has_gpu(gate.failures)) {
    lines.push_back({"To pass without testing the GPU, add --allow-untested-gpu."});
  } else if (has_gpu(gate.tolerated)) {
    lines.push_back({"The untested GPU is waived by --allow-untested-gpu."});
  } else if (has_gpu(gate.in_baseline)) {
    lines.push_back({"The GPU went untested in the baseline too."});
  }
  if (gate.baseline) {
    const std::string text = fmt::format(
        "Of {} judged in the baseline too, {} changed bits and {} still valid.",
        counted(gate.baseline->compared, "result"), with_commas(gate.baseline->changed_bits),
        gate.baseline->changed_bits == 1 ? "is" : "are");
    append(lines, wrapped(text, {}, options));
  }
  return fixed(lines);
}

}  // namespace

std::string check_text(const Report& report, const Gate& gate, const ViewOptions& options) {
  const Line answer = check_answer(report, results_of(report, all_findings(gate)), gate);
  std::vector<Finding> passing = gate.in_baseline;
  passing.insert(passing.end(), gate.tolerated.begin(), gate.tolerated.end());
  return screen_of({gpu_section(report, options), answer_section(answer, options),
                    machines_section(report, options), notes_section(gate, options),
                    findings_section(gate.failures, report, options),
                    tolerated_section(passing, report, options), skips_section(report, options)},
                   options);
}

}  // namespace samebits
