#include <fmt/format.h>

#include <algorithm>

#include "reports/text.h"
#include "reports/views/answers.h"
#include "reports/views/gate_notes.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

bool has_kind(const std::vector<Finding>& findings, FindingKind kind) {
  return std::ranges::count(findings, kind, &Finding::kind) > 0;
}

Section hints_section(const Gate& gate, const ViewOptions& options) {
  Lines lines;
  if (has_kind(gate.failures, FindingKind::untested_gpu)) {
    lines.push_back({"To pass without testing the GPU, add --allow-untested-gpu."});
  } else if (has_kind(gate.tolerated, FindingKind::untested_gpu)) {
    lines.push_back({"The untested GPU is waived by --allow-untested-gpu."});
  } else if (has_kind(gate.in_baseline, FindingKind::untested_gpu)) {
    lines.push_back({"The GPU went untested in the baseline too."});
  }
  if (gate.inexcusable == 0 && (has_kind(gate.failures, FindingKind::missing) ||
                                has_kind(gate.failures, FindingKind::absent))) {
    lines.push_back({gate.baseline
                         ? "If all this is intended, add --accept to write a new baseline."
                         : "If all this is intended, add --baseline FILE --accept."});
  }
  if (gate.baseline) append(lines, wrapped(compared_text(*gate.baseline), {}, options));
  return fixed(lines);
}

}  // namespace

std::string check_text(const Report& report, const Gate& gate, const ViewOptions& options) {
  const std::size_t most = most_names(options);
  const auto context = [&](const Finding& finding) { return changes_behind(finding, gate, most); };
  // Failures need the room.
  const Notes causes = gate.passed() || options.verbose ? cause_notes(gate, most) : Notes();
  return screen_of(
      {gpu_section(report, options), answer_section(check_answer(report, gate), options),
       absent_section(report, options), machines_section(report, options),
       audits_section(report, options), hints_section(gate, options),
       findings_section(gate.passed() ? gate.accepted : gate.failures, report, options, context),
       twins_section(report, gate.twins, options),
       notes_section("", policy_notes(gate), "policy note", 12, options),
       notes_section("", change_notes(report, gate, most), "change", 12, options),
       notes_section("Why valid bits changed:", causes, "cause", 18, options),
       tolerated_section(gate, report, options), skips_section(report, options)},
      options);
}

}  // namespace samebits
