#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "reports/audits.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/answers.h"
#include "reports/views/gate_notes.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

std::string verdict_of(const OperationRow& row) {
  if (row.tally.of("known") > 0 && row.ruling.verdict == Verdict::identical) return "known";
  const std::string verdict(heading_of(row.ruling, row.ruling));
  const bool also_rounding = row.rounding_within || row.tally.of("rounding") > 0;
  return row.ruling.verdict == Verdict::state && also_rounding ? verdict + ", rounding" : verdict;
}

// So that a row of the table is one line.
std::string abbreviated(std::string factors) {
  for (const auto& [name, brief] :
       {std::pair<std::string_view, std::string_view>{"instruction set", "ISA"},
        {"PyTorch build", "build"}}) {
    for (std::size_t at = factors.find(name); at != std::string::npos; at = factors.find(name)) {
      factors.replace(at, name.size(), brief);
    }
  }
  return factors;
}

// The operations that found no room in the table keep their verdicts.
Lines folded_operations(std::span<const OperationRow> rows, const ViewOptions& options) {
  std::string text;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string verdict = verdict_of(rows[i]);
    const bool last = i + 1 == rows.size();
    text += rows[i].operation;
    text +=
        !last && verdict_of(rows[i + 1]) == verdict ? ", " : ": " + verdict + (last ? "" : "; ");
  }
  return wrapped(text, {.hanging = 2, .most_lines = 3}, options);
}

Section operations_section(const Agreement& agreement, const ViewOptions& options) {
  const auto render = [&agreement, &options](std::size_t shown) {
    if (agreement.operations.empty()) return Lines();
    Tally total;
    for (const OperationRow& operation : agreement.operations) total.add(operation.tally);
    std::vector<std::string> headings = headings_in(total);
    if (total.of("identical") == 0) headings.insert(headings.begin(), "identical");
    Row top{agreement.library.empty() ? "operation" : agreement.library, "cases"};
    top.insert(top.end(), headings.begin(), headings.end());
    top.insert(top.end(), {"verdict", "goes with"});
    std::vector<Row> rows{top};
    const std::span<const OperationRow> operations(agreement.operations);
    for (const OperationRow& operation : operations.first(shown)) {
      Row& row = rows.emplace_back(Row{operation.operation, with_commas(operation.tally.total())});
      append_counts(row, operation.tally, headings);
      const std::string factors = factors_text(operation.goes_with);
      row.insert(row.end(),
                 {verdict_of(operation), options.verbose ? factors : abbreviated(factors)});
    }
    Lines lines;
    if (shown > 0) lines = table(rows, "l" + std::string(headings.size() + 1, 'r') + "ll", options);
    append(lines, folded_operations(operations.subspan(shown), options));
    return lines;
  };
  return {.render = render, .items = agreement.operations.size(), .weight = 36};
}

std::string left_out_text(const Report& report, const Comparison& all) {
  std::vector<std::string> parts;
  if (all.alone > 0) {
    parts.push_back(fmt::format("{} that only one {} ran", counted(all.alone, "case"),
                                suite_run_count(report) > 1 ? "machine" : "backend"));
  }
  if (all.redefined > 0)
    parts.push_back(counted(all.redefined, "case") + " with other inputs in another suite version");
  std::string text = parts.empty() ? "" : "Left out: " + listed(parts) + ". ";
  if (all.not_everywhere > 0) {
    text +=
        fmt::format("Compared on only some machines: {}. ", counted(all.not_everywhere, "case"));
  }
  std::set<std::string> selections;
  std::set<std::string> versions;
  for (const RunRecord& run : report.runs) {
    if (run.audit) continue;
    selections.insert(run.selection + (run.filters.empty() ? "" : " (filtered)"));
    versions.insert(std::to_string(run.suite_version));
  }
  if (selections.size() > 1)
    text += "Selections: " + listed({selections.begin(), selections.end()}) + ". ";
  if (versions.size() > 1)
    text += "Suite versions: " + listed({versions.begin(), versions.end()}) + ".";
  return text.erase(text.find_last_not_of(' ') + 1);
}

Section notes_section(const Report& report, const Merged& merged, const ViewOptions& options) {
  const Agreement& first = merged.libraries.front();
  std::vector<std::string> notes{left_out_text(report, merged.all)};
  if (first.like_for_like > 0 && first.differing.total() > 0) {
    notes.push_back(fmt::format(
        "At equal settings (the same backend on each machine), {} of {} differ.",
        with_commas(first.like_for_like_differing), counted(first.like_for_like, "case")));
  }
  if (std::ranges::none_of(merged.all.cases,
                           [](const Split& s) { return s.parting.has_value(); }) &&
      std::ranges::any_of(first.operations,
                          [](const auto& row) { return row.ruling.cause == kRngLayout; })) {
    notes.emplace_back(
        "State (rng-layout) means different valid generators or hardware, not a mistake.");
  }
  for (const Agreement& other : std::span(merged.libraries).subspan(1)) {
    notes.push_back(agreement_text(other) + ".");
  }
  std::erase(notes, "");
  const auto render = [notes, &options](std::size_t shown) {
    Lines lines;
    for (std::size_t i = 0; i < shown; ++i)
      append(lines, wrapped(notes[i], {.hanging = 2}, options));
    if (shown < notes.size()) lines.push_back(more_line(notes.size() - shown, "note"));
    return lines;
  };
  return {.render = render, .items = notes.size(), .least = 1, .weight = 8};
}

// Once for all the operations that part in one way.
Section partings_section(const Comparison& all, const ViewOptions& options) {
  std::vector<std::pair<Parting, std::set<std::string>>> partings;
  for (const Split& split : all.cases) {
    if (!split.parting) continue;
    auto found = std::ranges::find(partings, *split.parting, [](const auto& p) { return p.first; });
    if (found == partings.end()) found = partings.insert(found, {*split.parting, {}});
    found->second.insert(split.record->operation);
  }
  const auto render = [partings, &options](std::size_t shown) {
    Lines lines;
    for (const auto& [parting, operations] : std::span(partings).first(shown)) {
      const std::string text =
          fmt::format("State (rng-layout) in {} on {}",
                      listed({operations.begin(), operations.end()}), parting_text(parting));
      append(lines, wrapped(text, {.hanging = 2, .most_lines = 4}, options));
    }
    if (shown < partings.size()) lines.push_back(more_line(partings.size() - shown, "layout"));
    return lines;
  };
  return {.render = render, .items = partings.size(), .least = 1, .weight = 6};
}

std::string members_text(const Group& group, const std::vector<std::string>& names) {
  std::string text;
  const Member* previous = nullptr;
  for (const Member& member : group.members) {
    const bool same_run = previous != nullptr && previous->run == member.run;
    if (previous != nullptr) text += same_run ? ", " : "; ";
    if (!same_run) text += names[member.run] + ": ";
    text += member.backend->name;
    previous = &member;
  }
  return text;
}

Lines splits_lines(const Report& report, const Comparison& all, const ViewOptions& options) {
  const std::vector<std::string> names = shown_names_of(report);
  Lines lines;
  for (const Split& split : all.cases) {
    if (split.unremarkable()) continue;
    std::string title = split.record->id + ": " + title_of(split.ruling);
    if (heading_of(split.ruling, split.without_known) == "known") title += ", known";
    if (split.rounding_within) title += ", and rounding where the problem was the same";
    if (!split.goes_with.empty()) title += "; goes with " + factors_text(split.goes_with);
    append(lines, wrapped(title, {.hanging = 2, .tone = Tone::heading}, options));
    if (split.parting) append(lines, wrapped(parting_text(*split.parting), {.indent = 2}, options));
    if (const auto& explanation = split.explanation) {
      append(lines, wrapped(explanation->contrast.sentence + "; " + sides_text(*explanation, names),
                            {.indent = 2, .hanging = 2}, options));
    }
    if (!split.remedy.empty()) {
      append(lines, wrapped("PyTorch gives the same bits with " + split.remedy,
                            {.indent = 2, .hanging = 2}, options));
    }
    for (const Group& group : split.groups) {
      append(lines, wrapped(group.output_hash + "  " + members_text(group, names),
                            {.indent = 2, .hanging = 18}, options));
    }
  }
  return lines;
}

}  // namespace

std::string merge_text(const Report& report, const KnownFindings& known,
                       const ViewOptions& options) {
  std::vector<Finding> findings = findings_of(report, known);
  const Merged merged = merged_of(report, known, findings);
  const Line answer = with_absence(merge_answer(report, merged, findings), report);
  const std::vector<Finding> tolerated = take_tolerated(findings);
  std::vector<Section> sections{gpu_section(report, options),
                                answer_section(answer, options),
                                absent_section(report, options),
                                twins_section(report, odd_twins_of(report), options),
                                machines_section(report, options),
                                audits_section(report, options),
                                operations_section(merged.libraries.front(), options),
                                causes_section(merged.libraries.front().causes, report, options),
                                partings_section(merged.all, options),
                                notes_section(report, merged, options),
                                findings_section(findings, report, options),
                                tolerated_section(tolerated, report, options)};
  if (options.verbose) {
    sections.push_back(skips_section(report, options));
    sections.push_back(fixed(splits_lines(report, merged.all, options)));
  }
  return screen_of(sections, options);
}

}  // namespace samebits
