#include <fmt/format.h>

#include <algorithm>

#include "reports/audits.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/audit_words.h"
#include "reports/views/gate_notes.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

constexpr std::size_t kOperatorsInNote = 5;

Section limits_section(const AuditRecord& audit, const ViewOptions& options) {
  const Lines notes = limit_notes(audit, options.verbose ? kEveryName : kOperatorsInNote);
  const auto render = [notes, &options](std::size_t shown) {
    Lines lines;
    for (std::size_t i = 0; i < shown; ++i) {
      append(lines, wrapped(notes[i].text, {.hanging = 2, .tone = notes[i].tone}, options));
    }
    if (shown < notes.size()) lines.push_back(more_line(notes.size() - shown, "limit"));
    return lines;
  };
  return {.render = render, .items = notes.size(), .weight = 18};
}

Lines operators_table(const AuditRecord& audit, const ViewOptions& options) {
  std::vector<Row> rows{{"operator", "seen", "by rule", "by estimate", "by neither", "sampled"}};
  for (const auto& [name, arithmetic, calls] : audit.operators) {
    Row& row = rows.emplace_back(Row{name});
    for (const std::uint64_t count :
         {calls.seen, calls.by_rule, calls.by_estimate, calls.by_neither, calls.sampled}) {
      row.push_back(count == 0 ? "-" : with_commas(count));
    }
  }
  return table(rows, "lrrrrr", options);
}

}  // namespace

Section audits_section(const Report& report, const ViewOptions& options) {
  const std::vector<std::string> names = shown_names_of(report);
  std::vector<Row> rows{{"audit", "seen", "judged", "by rule", "by estimate", "not seen"}};
  for (std::size_t run = 0; run < names.size(); ++run) {
    const std::optional<AuditRecord>& audit = report.runs[run].audit;
    if (!audit) continue;
    std::vector<std::string> kinds(audit->unseen.size());
    std::ranges::transform(audit->unseen, kinds.begin(), &Unseen::kind);
    Row& row = rows.emplace_back(evidence_rows(*audit).back());
    row.front() = fmt::format("{} on {}", program_of(*audit), names[run]);
    row.back() = kinds.empty() ? "-" : listed(kinds, most_names(options));
  }
  const std::size_t audits = rows.size() - 1;
  const auto render = [rows, audits, &options](std::size_t shown) {
    Lines lines;
    if (shown > 0) {
      lines = table({rows.begin(), rows.begin() + std::ptrdiff_t(shown) + 1}, "lrrrrl", options);
    }
    if (shown < audits) lines.push_back(more_line(audits - shown, "audit"));
    return lines;
  };
  return {.render = render, .items = audits, .least = 1, .weight = 8};
}

std::string audit_text(const Report& report, const KnownFindings& known, bool strict,
                       const ViewOptions& options) {
  const AuditRecord& audit = *report.runs.front().audit;
  std::vector<Finding> findings = findings_of(report, known);
  const Line answer = audit_answer(report, findings, strict);
  // The answer has told the others.
  std::erase_if(findings, [](const Finding& finding) { return finding.call == nullptr; });
  const std::vector<Finding> tolerated = take_tolerated(findings, strict);
  std::vector<Section> sections{answer_section(answer, options), machines_section(report, options),
                                findings_section(findings, report, options)};
  if (!audit.operators.empty()) {
    sections.push_back(fixed(table(evidence_rows(audit), "lrrrrr", options)));
  }
  sections.push_back(limits_section(audit, options));
  sections.push_back(tolerated_section(tolerated, report, options));
  if (options.verbose && !audit.operators.empty()) {
    sections.push_back(fixed(operators_table(audit, options)));
  }
  return screen_of(sections, options);
}

}  // namespace samebits
