#include <fmt/format.h>

#include <cmath>

#include "reports/text.h"
#include "reports/views/audit_words.h"
#include "reports/views/sections.h"

namespace samebits {

std::string title_of(const Ruling& ruling) {
  const std::string_view heading = heading_of(ruling, ruling);
  const std::string title = ruling.requested ? "requested precision" : std::string(heading);
  return ruling.cause.empty() || ruling.cause == heading ? title
                                                         : title + " (" + ruling.cause + ")";
}

std::string subject_of(const Finding& finding) {
  const std::string& subject = finding.judgement->operation;
  switch (finding.kind) {
    case FindingKind::missing:
      return "missing " + subject;
    case FindingKind::broken_backend:
      return "broken backend " + subject;
    case FindingKind::nothing_judged:
      return "nothing judged";
    case FindingKind::failed_program:
      return "unfinished audit of " + subject;
    case FindingKind::untested_gpu:
      return "untested GPU " + subject;
    case FindingKind::absent:
      return "absent machine (" + subject + ")";
    case FindingKind::odd_twin:
      return "odd twin";
    case FindingKind::required_backend:
      return "missing required backend";
    case FindingKind::unequal_bits:
      return "unequal bits in " + subject;
    case FindingKind::unmatched_demand:
      return "demand that matches nothing";
    default:
      return title_of(ruling_of(finding.judgement)) + " in " + subject;
  }
}

std::string where_text(const Finding& finding) {
  if (finding.call != nullptr) return origin_text(*finding.call);
  const bool both = !finding.case_id.empty() && !finding.backend.empty();
  return finding.case_id + (both ? " on " : "") + finding.backend;
}

std::string evidence_of(const Finding& finding) {
  const Judgement& judgement = finding.judgement;
  if (!judgement.worst) return judgement.detail;
  return judgement.detail + (judgement.detail.empty() ? "" : "; ") + element_text(*judgement.worst);
}

std::string rerun_text(const Finding& finding, const ViewOptions& options) {
  if (finding.call != nullptr && !finding.call->reproducer.empty()) {
    const std::string& script = finding.call->reproducer;
    return command_line("python", {script.starts_with('-') ? "./" + script : script});
  }
  return finding.rerun.empty() ? "" : command_line(options.program, finding.rerun);
}

std::string element_text(const Element& element) {
  // Nine digits identify a float32, and show any error that is not far smaller.
  const bool plain_to_see = element.error > 1e-6 * std::abs(element.truth);
  const auto digits = [&](double value) {
    return plain_to_see ? fmt::format("{:.9g}", value) : fmt::format("{}", value);
  };
  // An operator's results have numbers for names.
  const bool numbered = element.output.find_first_of("0123456789") == 0;
  return fmt::format("{}{}[{}]: got {}, true value {}, allowance {:.3g} (error {:.3g})",
                     numbered ? "result " : "", element.output, element.index, digits(element.got),
                     digits(element.truth), element.allowance, element.error);
}

std::string judgement_text(const Judgement& judgement) {
  std::string text = fmt::format("{} in {}, by {}", title_of(ruling_of(judgement)),
                                 judgement.operation, name_of(judgement.evidence));
  if (judgement.requested()) text += ", permitted by " + judgement.requested_by;
  if (!judgement.detail.empty()) text += ": " + judgement.detail;
  return text;
}

std::string known_note(const Finding& finding) {
  if (finding.known != nullptr) return "known finding " + finding.known->name;
  const KnownFinding* other = finding.known_in_other_versions;
  if (other == nullptr) return "";
  return fmt::format("known in {} as {}, but new in this version", other->versions(), other->name);
}

}  // namespace samebits
