#include <fmt/format.h>

#include <map>
#include <ranges>
#include <tuple>

#include "reports/html/sections.h"
#include "reports/machines.h"
#include "reports/names.h"
#include "reports/text.h"

namespace samebits {
namespace {

constexpr std::size_t kMostNotes = 50;

Note note_on(const std::string& what, const std::vector<std::string>& machines,
             std::vector<std::string> details) {
  std::erase(details, "");
  if (machines.size() > kMostNamesInNote) details.push_back(listed(machines, kMostMachinesNamed));
  return {what + listed(machines, kMostNamesInNote), std::move(details), Tone::warning};
}

Notes absent_notes(const Report& report) {
  std::map<std::pair<Absence, std::string>, std::vector<std::string>> by_reason;
  for (const auto& [name, label, why, detail] : report.absent) {
    by_reason[{why, detail}].push_back(label.empty() ? name : fmt::format("{} ({})", name, label));
  }
  Notes notes;
  for (const auto& [reason, machines] : by_reason) {
    notes.push_back(
        note_on(fmt::format("No report, {}: ", name_of(reason.first)), machines, {reason.second}));
  }
  return notes;
}

Notes gpu_notes(const Report& report) {
  const std::vector<std::string> names = shown_names_of(report);
  std::map<std::tuple<std::string, std::string, std::string>, std::vector<std::string>> by_reason;
  for (std::size_t run = 0; run < names.size(); ++run) {
    for (const Gpu& gpu : report.runs[run].gpus) {
      if (gpu.tested) continue;
      std::vector<std::string>& machines = by_reason[{gpu.name, gpu.reason, gpu.remedy}];
      if (machines.empty() || machines.back() != names[run]) machines.push_back(names[run]);
    }
  }
  Notes notes;
  for (const auto& [key, machines] : by_reason) {
    const auto& [gpu, reason, remedy] = key;
    notes.push_back(note_on("GPU not tested: " + gpu + " on ", machines,
                            {reason, remedy.empty() ? "" : "Remedy: " + remedy}));
  }
  return notes;
}

Markup headed_entries(const char* heading, const Notes& notes) {
  if (notes.empty()) return {};
  return element("h3", {}, heading) + element("div", {}, entries_of(notes));
}

}  // namespace

Markup entries_of(const Notes& notes) {
  Markup entries;
  for (const Note& note : notes | std::views::take(kMostNotes)) {
    Markup details;
    for (const std::string& detail : note.details) details += quiet_paragraph(detail);
    entries += markup_of({.tone = note.tone, .title = note.text, .below = details});
  }
  return entries + more_paragraph(notes.size(), kMostNotes, "note");
}

PageSection untested_section(const Report& report) {
  const Markup entries = entries_of(absent_notes(report)) + entries_of(gpu_notes(report));
  return {.id = "untested",
          .link = "Not tested",
          .heading = "Not tested",
          .body = entries.empty() ? entries : element("div", {{"class", "entries"}}, entries)};
}

PageSection gate_section(const Report& report, const Gate& gate) {
  PageSection section{.id = "gate", .link = "Policy", .heading = "Policy"};
  if (!gate.baseline) {
    section.body = entries_of(policy_notes(gate));
    return section;
  }
  section.link = "Changes";
  section.heading = "Since the baseline";
  section.body = element("p", {{"class", "lead"}}, compared_text(*gate.baseline)) +
                 element("div", {}, entries_of(change_notes(report, gate, kMostNamesInNote))) +
                 headed_entries("Why valid bits changed", cause_notes(gate, kMostNamesInNote)) +
                 headed_entries("Policy", policy_notes(gate));
  return section;
}

}  // namespace samebits
