#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/answers.h"
#include "reports/views/gate_notes.h"

namespace samebits {
namespace {

// With the machines, unless there can only be one.
std::string troubles_text(const std::vector<Finding>& findings, const Report& report,
                          const Gate& gate) {
  const std::vector<std::string> names = shown_names_of(report);
  std::vector<std::string> machines;
  std::set<std::string_view> seen{""};
  for (const Finding& finding : findings) {
    if (seen.insert(finding.machine).second) machines.push_back(clipped(finding.machine, 40));
    for (const std::size_t run : finding.also_on) {
      if (seen.insert(names[run]).second) machines.push_back(names[run]);
    }
  }
  const bool alone = !gate.baseline && names.size() + report.absent.size() == 1;
  return troubles_in(findings) +
         (alone || machines.empty() ? "" : " (" + listed(machines, 3) + ")");
}

// What most of the machines whose bits changed have in common.
std::string settings_sentence(const BaselineChanges& changes) {
  const MachineChanges* largest = nullptr;
  std::size_t machines = 0;
  for (const MachineChanges& group : changes.groups) {
    if (group.bits.total() == 0) continue;
    machines += group.runs.size();
    if (group.settings.empty()) continue;
    if (largest == nullptr || group.runs.size() > largest->runs.size()) largest = &group;
  }
  std::string text;
  if (largest != nullptr) {
    const std::size_t share = largest->runs.size();
    text =
        fmt::format(" Changed{}: {}.", share == machines ? "" : " on " + counted(share, "machine"),
                    changes_text(largest->settings, 2));
  }
  if (changes.bits.unprompted == 0) return text;
  return fmt::format("{} {} changed bits though nothing recorded did.", text,
                     counted(changes.bits.unprompted, "result"));
}

std::size_t fewer_machines(const BaselineChanges& changes) {
  return changes.left.size() - std::min(changes.left.size(), changes.joined.size());
}

// Claims no more than is so: what passes may still be worse, or less.
const char* steady_text(const Report& report, const BaselineChanges& changes) {
  if (changes.compared + changes.audits == 0)
    return "no result could be compared with the baseline.";
  if (changes.worsened > 0) return "nothing fails.";
  const bool whole =
      report.absent.empty() && changes.beyond_processors.empty() && fewer_machines(changes) == 0;
  return whole ? "nothing got worse or went missing." : "nothing got worse.";
}

std::string passing_text(const Report& report, const Gate& gate) {
  const auto soundness = [&] {
    return soundness_of(report, results_of(report, all_findings(gate)));
  };
  if (!gate.baseline) return soundness();
  const BaselineChanges& changes = *gate.baseline;
  std::string text = valid_change_text(changes);
  if (text.empty()) text = steady_text(report, changes);
  if (changes.bits.total() == 0) return text + " " + soundness();
  const ChangedBits& bits = changes.bits;
  if (bits.unproven > 0) {
    text += fmt::format(" Bits changed in {}.", counted(bits.unproven, "unproven result"));
  }
  if (bits.known + bits.faulty > 0 && bits.valid == 0) {
    text += fmt::format(" Bits changed in {} with known or excused findings.",
                        counted(bits.known + bits.faulty, "result"));
  }
  return text + settings_sentence(changes);
}

std::string caveats_of(const BaselineChanges& changes) {
  std::string text;
  if (changes.worsened > 0) {
    text += fmt::format(" {} became unproven, known or excused.",
                        counted(changes.worsened, "sound result"));
  }
  if (const std::size_t fewer = fewer_machines(changes); fewer > 0) {
    text += fmt::format(" {} left without a replacement.", counted(fewer, "machine"));
  }
  if (!changes.new_labels.empty()) {
    text += fmt::format(" The baseline lacks {}.", counted(changes.new_labels.size(), "label"));
  }
  if (!changes.new_programs.empty()) {
    text += fmt::format(" The baseline has no audit of {}.",
                        clipped(listed(changes.new_programs, 2), 60));
  }
  if (!changes.left_out.empty()) {
    text +=
        fmt::format(" Left out: {} with other inputs.", counted(changes.left_out.size(), "case"));
  }
  return changes.beyond_processors.empty() ? text : text + " An instruction set went untested.";
}

std::string caveats_of(const Report& report, const Gate& gate) {
  std::string text;
  if (!report.absent.empty()) {
    text += fmt::format(" Partial: {} gave no report.", counted(report.absent.size(), "machine"));
  }
  if (gate.baseline) text += caveats_of(*gate.baseline);
  return gate.twins.empty() ? text : text + " Some twins differ.";
}

}  // namespace

Line check_answer(const Report& report, const Gate& gate) {
  if (!gate.passed()) {
    const std::string troubles = troubles_text(gate.failures, report, gate);
    const char* opening = gate.baseline ? "Failed against the baseline" : "Failed";
    const bool expired =
        std::ranges::count(gate.policy_notes, PolicyNote::Kind::expired, &PolicyNote::kind) > 0;
    return {
        .text = fmt::format(
            "{}: {}.{}", gate.accepting ? "Not accepted, since no baseline excuses this" : opening,
            troubles, expired ? " An entry of the policy has expired." : ""),
        .tone = Tone::bad};
  }
  if (!gate.accepted.empty()) {
    return {.text = fmt::format("Accepted as the new baseline, with {}.",
                                troubles_text(gate.accepted, report, gate)),
            .tone = Tone::warning};
  }
  const std::string caveats = caveats_of(report, gate);
  return {
      .text = fmt::format("{}: {}{}", gate.accepting ? "Accepted as the new baseline" : "Passed",
                          passing_text(report, gate), caveats),
      .tone = caveats.empty() ? Tone::good : Tone::warning};
}

}  // namespace samebits
