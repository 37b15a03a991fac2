#include "reports/views/gate_notes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <tuple>

#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

using NamedCause = std::pair<const std::string, CauseOfChange>;

// The unmeasured come last.
std::vector<const NamedCause*> commonest_first(const ChangedBits& bits) {
  std::vector<const NamedCause*> causes;
  causes.reserve(bits.causes.size());
  for (const NamedCause& cause : bits.causes) causes.push_back(&cause);
  std::ranges::stable_sort(causes, std::greater(), [](const NamedCause* cause) {
    return std::pair(!cause->first.empty(), cause->second.cases.size());
  });
  return causes;
}

std::string names_text(const std::vector<std::size_t>& runs, const std::vector<std::string>& names,
                       std::size_t most) {
  std::vector<std::string> chosen(runs.size());
  std::ranges::transform(runs, chosen.begin(), [&](std::size_t run) { return names[run]; });
  return listed(chosen, most);
}

std::string result_text(const Member& member) {
  return member.record->id + " on " + member.backend->name;
}

std::string bits_text(const ChangedBits& bits) {
  if (bits.total() == 0) return "no bits changed";
  std::vector<std::string> parts;
  for (const auto& [count, words] :
       {std::pair(bits.valid, "still valid"), std::pair(bits.known, "with known findings"),
        std::pair(bits.unproven, "unproven"), std::pair(bits.faulty, "at fault")}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", with_commas(count), words));
  }
  return fmt::format("bits changed in {}: {}", counted(bits.total(), "result"), listed(parts));
}

Note note_on_group(const MachineChanges& group, const std::vector<std::string>& names,
                   std::size_t most, bool of_audits) {
  const std::string machines = names_text(group.runs, names, most);
  const ChangedBits& bits = group.bits;
  Note note{.text = group.settings.empty() ? "Nothing recorded changed on " + machines
                                           : fmt::format("Changed on {}: {}", machines,
                                                         changes_text(group.settings, 2 * most)),
            .details = {bits_text(bits)}};
  if (of_audits) note.details.clear();  // they keep no bits
  if (bits.unprompted > 0) {
    note.tone = Tone::warning;
    note.details.push_back(fmt::format("{} changed bits though nothing recorded did, such as {}",
                                       counted(bits.unprompted, "repeatable result"),
                                       result_text(bits.unprompted_example)));
  }
  return note;
}

}  // namespace

Notes change_notes(const Report& report, const Gate& gate, std::size_t most) {
  if (!gate.baseline) return {};
  std::vector<const MachineChanges*> groups;
  for (const MachineChanges& group : gate.baseline->groups) {
    if (group.remarkable()) groups.push_back(&group);
  }
  std::ranges::stable_sort(groups, std::greater(), [](const MachineChanges* group) {
    return std::tuple(group->bits.faulty > 0, group->bits.unprompted > 0, group->bits.total(),
                      group->runs.size());
  });
  const std::vector<std::string> names = shown_names_of(report);
  Notes notes;
  if (const auto& backends = gate.baseline->beyond_processors; !backends.empty()) {
    notes.push_back(
        {.text = "No longer tested, as the processor is another: " + listed(backends, 2 * most),
         .tone = Tone::warning});
  }
  if (const auto& cases = gate.baseline->left_out; !cases.empty()) {
    notes.push_back({.text = fmt::format("Left out, as the suite versions differ in inputs: {}",
                                         counted(cases.size(), "case")),
                     .details = {listed(std::vector(cases.begin(), cases.end()), most)},
                     .tone = Tone::warning});
  }
  if (const auto& labels = gate.baseline->new_labels; !labels.empty()) {
    std::vector<std::size_t> runs;
    for (std::size_t run = 0; run < names.size(); ++run) {
      if (!gate.baseline->group_of[run] && !report.runs[run].audit) runs.push_back(run);
    }
    notes.push_back({.text = "Held against nothing, as the label is new: " + listed(labels, most),
                     .details = {"on " + names_text(runs, names, most)},
                     .tone = Tone::warning});
  }
  const auto is_audit = [&](std::size_t run) { return report.runs[run].audit.has_value(); };
  for (const MachineChanges* group : groups) {
    notes.push_back(note_on_group(*group, names, most, std::ranges::all_of(group->runs, is_audit)));
  }
  std::vector<std::string> moves;
  for (const auto& [machines, verb] :
       {std::pair(&gate.baseline->joined, " joined"), std::pair(&gate.baseline->left, " left")}) {
    if (!machines->empty()) moves.push_back(listed(*machines, most) + verb);
  }
  if (!moves.empty())
    notes.push_back({fmt::format("Since the baseline: {}", fmt::join(moves, "; "))});
  return notes;
}

Notes cause_notes(const Gate& gate, std::size_t most) {
  if (!gate.baseline) return {};
  Notes notes;
  for (const NamedCause* named : commonest_first(gate.baseline->bits)) {
    const auto& [name, cause] = *named;
    const std::vector<std::string> operations(cause.operations.begin(), cause.operations.end());
    Note& note = notes.emplace_back(
        Note{fmt::format("{}: {} of {}", name.empty() ? "no cause measured" : name,
                         counted(cause.cases.size(), "case"), listed(operations, 2 * most))});
    if (!cause.explanation.empty()) {
      note.details = {fmt::format("{}: {}", result_text(cause.example), cause.explanation)};
    }
  }
  return notes;
}

Notes twin_notes(const Report& report, const std::vector<OddTwins>& twins, std::size_t most) {
  const std::vector<std::string> names = shown_names_of(report);
  Notes notes;
  for (const OddTwins& odd : twins) {
    const std::string machines = names_text(odd.runs, names, most);
    const std::vector<std::string> cases = odd.cases();
    const std::string who =
        odd.outnumbered
            ? fmt::format("{} {} {}", machines,
                          odd.runs.size() == 1 ? "differs from its" : "differ from their",
                          counted(odd.twins - odd.runs.size(), "twin"))
            : fmt::format("The twins {} differ from each other", machines);
    notes.push_back(
        {.text = fmt::format("{} (same hardware, software and settings) in {}", who,
                             counted(cases.size(), "case")),
         .details = {fmt::format("{}, on {}", listed(cases, most), listed(odd.backends(), most))},
         .tone = Tone::warning});
  }
  return notes;
}

Notes policy_notes(const Gate& gate) {
  Notes notes;
  for (const PolicyNote& note : gate.policy_notes) {
    notes.push_back({.text = note.place + ": " + note.text,
                     .tone = note.kind == PolicyNote::Kind::applied ? Tone::plain : Tone::warning});
  }
  return notes;
}

std::string compared_text(const BaselineChanges& changes) {
  if (changes.compared == 0 && changes.audits > 0) {
    return fmt::format("Held against the baseline, by findings and not by bits: {}.",
                       counted(changes.audits, "audit"));
  }
  const std::size_t changed = changes.bits.total();
  return fmt::format("Of {} judged in the baseline too, {} changed bits.",
                     counted(changes.compared, "result"),
                     changed == 0 ? "none" : with_commas(changed));
}

std::string valid_change_text(const BaselineChanges& changes) {
  const ChangedBits& bits = changes.bits;
  if (bits.valid == 0) return "";
  std::vector<std::string> causes;
  std::size_t unmeasured = 0;
  for (const NamedCause* named : commonest_first(bits)) {
    const auto& [name, cause] = *named;
    if (name.empty()) {
      unmeasured = cause.cases.size();
    } else {
      causes.push_back(fmt::format("{} ({})", name, counted(cause.cases.size(), "case")));
    }
  }
  std::string text = "bits changed, still valid, because ";
  text += causes.empty() ? "a legal evaluation gives them" : "of " + listed(causes, 6);
  if (unmeasured > 0) text += "; no cause was measured in " + counted(unmeasured, "case");
  return text + ".";
}

std::string changes_behind(const Finding& finding, const Gate& gate, std::size_t most) {
  if (!gate.baseline || finding.run == kNoRun) return "";
  const std::optional<std::size_t> group = gate.baseline->group_of[finding.run];
  if (!group && finding.call != nullptr) return "the baseline has no such audit under this label";
  if (!group)
    return fmt::format("the baseline has no machine with the label of {}", finding.machine);
  const std::vector<SettingChange>& settings = gate.baseline->groups[*group].settings;
  if (settings.empty()) return "nothing recorded changed on " + finding.machine;
  return fmt::format("changed on {}: {}", finding.machine, changes_text(settings, 2 * most));
}

Section notes_section(const std::string& heading, const Notes& notes, const char* noun,
                      std::size_t weight, const ViewOptions& options) {
  const auto render = [heading, notes, noun, &options](std::size_t shown) {
    Lines lines;
    if (notes.empty()) return lines;
    if (!heading.empty()) lines.push_back({.text = heading, .tone = Tone::heading});
    const std::size_t indent = heading.empty() ? 0 : 2;
    for (const Note& note : std::span(notes).first(shown)) {
      append(lines,
             wrapped(note.text, {.indent = indent, .hanging = 4, .tone = note.tone}, options));
      for (const std::string& detail : note.details) {
        append(lines, wrapped(detail, {.indent = indent + 2, .hanging = 2}, options));
      }
    }
    if (shown < notes.size()) lines.push_back(more_line(notes.size() - shown, noun));
    return lines;
  };
  return {.render = render, .items = notes.size(), .least = 1, .weight = weight};
}

std::size_t most_names(const ViewOptions& options) { return options.verbose ? kEveryName : 2; }

Section twins_section(const Report& report, const std::vector<OddTwins>& twins,
                      const ViewOptions& options) {
  return notes_section("", twin_notes(report, twins, most_names(options)), "odd twin", 12, options);
}

}  // namespace samebits
