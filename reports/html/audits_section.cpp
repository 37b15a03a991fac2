#include <fmt/format.h>

#include <span>

#include "reports/audits.h"
#include "reports/html/sections.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/audit_words.h"

namespace samebits {
namespace {

constexpr std::size_t kMostAudits = 200;
constexpr std::size_t kMostOperatorsNamed = 50;

Markup evidence_table(const AuditRecord& audit) {
  const std::vector<Row> rows = evidence_rows(audit);
  Markup headings;
  for (const std::string& cell : rows.front()) headings += element("th", {{"scope", "col"}}, cell);
  Markup body;
  for (const Row& row : std::span(rows).subspan(1)) {
    Markup cells;
    for (const std::string& cell : row) cells += element("td", {}, cell);
    body += element("tr", {}, cells);
  }
  return element("table", {{"class", "list numbers"}},
                 element("thead", {}, element("tr", {}, headings)) + element("tbody", {}, body));
}

Markup audit_entry(const RunRecord& run, const std::string& name, bool open) {
  const AuditRecord& audit = *run.audit;
  const std::string title = fmt::format("{} on {}", program_of(audit), name);
  Markup body;
  if (!audit.command.empty()) {
    body += command_block(
        command_line(audit.command.front(), {audit.command.begin() + 1, audit.command.end()}));
  }
  if (!audit.failure.empty()) body += paragraph("The program " + audit.failure + ".");
  body += scrolling("Evidence of " + title, evidence_table(audit));
  for (const Line& note : limit_notes(audit, kMostOperatorsNamed)) body += paragraph(note.text);
  const bool whole = audit.unseen.empty() && audit.failure.empty();
  return markup_of({.tone = whole ? Tone::plain : Tone::warning,
                    .title = title,
                    .note = description_of(run),
                    .body = body,
                    .open = open});
}

}  // namespace

PageSection audits_page_section(const Report& report) {
  const std::vector<std::string> names = shown_names_of(report);
  Markup entries;
  std::size_t shown = 0;
  for (std::size_t run = 0; run < names.size() && shown < kMostAudits; ++run) {
    if (report.runs[run].audit) entries += audit_entry(report.runs[run], names[run], shown++ == 0);
  }
  entries += more_paragraph(audit_count(report), kMostAudits, "audit");
  return {.id = "audits",
          .link = "Audits",
          .heading = "Audits",
          .lead = "What was judged, and on what evidence. The shares are of the judged calls.",
          .body = entries.empty() ? entries : element("div", {{"class", "entries"}}, entries)};
}

}  // namespace samebits
