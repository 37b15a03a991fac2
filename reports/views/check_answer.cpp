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

std::string passing_text(const Report& report, const Gate& gate) {
  const auto soundness = [&] {
    return soundness_of(report, results_of(report, all_findings(gate)));
  };
  if (!gate.baseline) return soundness();
  const BaselineChanges& changes = *gate.baseline;
  std::string text = valid_change_text(changes);
  if (text.empty())
    text = changes.beyond_processors.empty() ? "nothing got worse or went missing."
                                             : "nothing got worse.";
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

std::string caveats_of(const Report& report, const Gate& gate) {
  std::string text;
  if (!report.absent.empty()) {
    text += fmt::format(" Partial: {} gave no report.", counted(report.absent.size(), "machine"));
  }
  if (gate.baseline && !gate.baseline->beyond_processors.empty()) {
    text += " An instruction set went untested.";
  }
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
