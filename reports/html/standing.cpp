#include "reports/html/standing.h"

#include "reports/views/sections.h"

namespace samebits {

std::string_view Standing::heading() const { return heading_of(ruling, without_known); }

std::string Standing::title() const {
  return heading() == "known" ? "known " + title_of(ruling) : title_of(without_known);
}

Tone Standing::tone() const {
  const std::string_view word = heading();
  if (word == "known" || word == "requested" || word == "unproven") return Tone::warning;
  return without_known.harmless() ? Tone::plain : Tone::bad;
}

bool is_sound(const Outcome& outcome) {
  return outcome.status == Status::judged && outcome.judgement.verdict <= Verdict::rounding &&
         outcome.further.empty();
}

Standing standing_of(const CaseRecord& record, const BackendRecord& backend, const Outcome& outcome,
                     const KnownFindings& known) {
  if (is_sound(outcome)) return {ruling_of(outcome.judgement), ruling_of(outcome.judgement)};
  Standing standing{.without_known = {.verdict = Verdict::rounding}};
  for (const Finding& finding : findings_of(record, backend, outcome, known)) {
    standing.ruling.raise_to(ruling_of(finding.judgement));
    if (finding.known == nullptr) standing.without_known.raise_to(ruling_of(finding.judgement));
  }
  return standing;
}

}  // namespace samebits
