#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/answers.h"
#include "reports/views/escapes.h"
#include "reports/views/gate_notes.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

// Escaping makes at most 8 bytes of a character. With these limits the page stays under the 1 MiB
// that GitHub takes for a step's summary.
constexpr std::size_t kMostRows = 25;
constexpr std::size_t kMostListedNotes = 12;
constexpr std::size_t kWidestMarkdown = 300;
constexpr std::size_t kWidestAnswer = 1000;
constexpr std::size_t kLongestCommand = 1000;
constexpr std::size_t kMostNames = 4;

std::string words(std::string_view text) { return markdown_text(clipped(text, kWidestMarkdown)); }

std::string row_text(const std::vector<std::string>& cells) {
  std::string text = "|";
  for (const std::string& cell : cells) text += " " + words(cell) + " |";
  return text + "\n";
}

std::string rest_text(std::size_t all, std::size_t shown) {
  if (shown >= all) return "";
  return fmt::format("\n... and {} more, which `--verbose` shows.\n", with_commas(all - shown));
}

std::string table_text(const Row& headings, const std::vector<Row>& rows, std::size_t all) {
  std::string text = "\n" + row_text(headings) + row_text(Row(headings.size(), "---"));
  for (const Row& row : rows) text += row_text(row);
  return text + rest_text(all, rows.size());
}

std::string machines_text(const Fold& fold, const std::vector<std::string>& names) {
  std::set<std::string> machines;
  for (const Finding* finding : fold) {
    if (!finding->machine.empty()) machines.insert(finding->machine);
    for (const std::size_t run : finding->also_on) machines.insert(names[run]);
  }
  return listed({machines.begin(), machines.end()}, kMostNames);
}

std::string findings_text(const char* heading, const std::vector<Finding>& findings,
                          const Report& report, const Gate& gate, const ViewOptions& options) {
  if (findings.empty()) return "";
  const std::vector<std::string> names = shown_names_of(report);
  const std::vector<Fold> folds = folds_of(findings);
  std::vector<Row> rows;
  std::string commands;
  for (const Fold& fold : std::span(folds).first(std::min(folds.size(), kMostRows))) {
    const Finding& first = *fold.front();
    std::string evidence = evidence_of(first);
    if (const std::string changes = changes_behind(first, gate, kMostNames); !changes.empty()) {
      evidence = fmt::format("{}; {}", clipped(evidence, kWidestMarkdown / 2), changes);
    }
    rows.push_back({fmt::format("{}: {}", subject_of(first), extent_of(fold)),
                    machines_text(fold, names), where_text(first), evidence});
    // One line that starts with a program's name cannot end the fence.
    const std::string command = rerun_text(first, options);
    if (!command.empty() && command.size() <= kLongestCommand) commands += command + "\n";
  }
  return fmt::format(
      "\n### {}\n{}{}", heading,
      table_text({"Finding", "Machines", "Example", "Evidence"}, rows, folds.size()),
      commands.empty() ? "" : "\nTo run the examples again:\n\n```sh\n" + commands + "```\n");
}

// A table, since a list item that starts with a name could start a heading or another list.
std::string notes_text(const char* heading, const Notes& notes) {
  if (notes.empty()) return "";
  std::vector<Row> rows;
  for (const Note& note : std::span(notes).first(std::min(notes.size(), kMostListedNotes))) {
    rows.push_back({note.text, fmt::format("{}", fmt::join(note.details, "; "))});
  }
  Row headings{"Note", "Details"};
  if (std::ranges::all_of(rows, [](const Row& row) { return row.back().empty(); })) {
    headings.pop_back();
    for (Row& row : rows) row.pop_back();
  }
  return fmt::format("\n### {}\n{}", heading, table_text(headings, rows, notes.size()));
}

// The known faults that audited programs met.
Notes workaround_notes(const Gate& gate) {
  Notes notes;
  for (const Fold& fold : folds_of(gate.failures)) {
    const Finding& first = *fold.front();
    if (first.call == nullptr || first.known == nullptr) continue;
    const KnownFinding& known = *first.known;
    notes.push_back({fmt::format("{}: {}", subject_of(first), known.reason)});
    for (const std::string& detail : {known.workaround, known.upstream}) {
      if (!detail.empty()) notes.back().details.push_back(detail);
    }
  }
  return notes;
}

Notes excused_notes(const Gate& gate) {
  Notes notes;
  for (const auto& [findings, why] : {std::pair(&gate.in_baseline, "the baseline has it too"),
                                      std::pair(&gate.in_policy, "the policy lets it pass")}) {
    for (const Fold& fold : folds_of(*findings)) {
      notes.push_back({fmt::format("{}: {}", subject_of(*fold.front()), extent_of(fold)),
                       {why, "such as on " + fold.front()->machine}});
    }
  }
  return notes;
}

std::string labels_text(const Report& report, const Gate& gate) {
  std::vector<bool> failed(report.runs.size());
  for (const Finding& finding : gate.failures) {
    if (finding.run != kNoRun) failed[finding.run] = true;
    for (const std::size_t run : finding.also_on) failed[run] = true;
  }
  struct Label {
    std::vector<std::string> machines;
    std::size_t failing = 0;
    std::set<std::string> versions;
  };
  const std::vector<std::string> names = shown_names_of(report);
  std::map<std::string, Label> labels;
  for (std::size_t run = 0; run < names.size(); ++run) {
    Label& label = labels[label_of(report.runs[run])];
    label.machines.push_back(names[run]);
    if (failed[run]) ++label.failing;
    const std::string version = torch_version_of(report.runs[run]);
    label.versions.insert(version.empty() ? "not tested" : version);
  }
  std::vector<Row> rows;
  for (const auto& [name, label] : labels) {
    if (rows.size() == kMostRows) break;
    rows.push_back({name, listed(label.machines, kMostNames), with_commas(label.failing),
                    listed({label.versions.begin(), label.versions.end()}, kMostNames)});
  }
  if (rows.empty()) return "";
  return "\n### Machines\n" +
         table_text({"Label", "Machines", "Failing", "PyTorch"}, rows, labels.size());
}

}  // namespace

std::string check_markdown(const Report& report, const Gate& gate, const ViewOptions& options) {
  return fmt::format("## samebits: {}\n\n{}\n", gate.passed() ? "passed" : "failed",
                     markdown_text(clipped(check_answer(report, gate).text, kWidestAnswer))) +
         findings_text("Failures", gate.failures, report, gate, options) +
         findings_text(gate.passed() ? "Accepted" : "Also in need of accepting", gate.accepted,
                       report, gate, options) +
         notes_text("Known faults and their workarounds", workaround_notes(gate)) +
         notes_text("Twins that differ", twin_notes(report, gate.twins, kMostNames)) +
         notes_text("Since the baseline", change_notes(report, gate, kMostNames)) +
         notes_text("Why valid bits changed", cause_notes(gate, kMostNames)) +
         notes_text("Policy", policy_notes(gate)) + notes_text("Excused", excused_notes(gate)) +
         labels_text(report, gate);
}

}  // namespace samebits
