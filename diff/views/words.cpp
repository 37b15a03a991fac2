#include "diff/views/words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "diff/readings.h"
#include "record/simulated_gpu.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

std::string meaning_of(const Difference& difference) {
  switch (difference.verdict) {
    case Verdict::unproven:
      return "nothing that was seen tells why the runs differ, or whether they do";
    case Verdict::precision:
      return difference.requested_by.empty()
                 ? "a kernel loses precision that its formats promise"
                 : "the runs differ by precision that a setting gives up";
    case Verdict::state:
      return difference.cause == "rng-layout" ? "the devices hand out random numbers differently. "
                                                "That is hardware, not a mistake"
                                              : "the runs were not given the same problem";
    case Verdict::bug:
      return "a kernel gives a wrong result";
    default:
      return "the runs part by hardware floating point, and no call that was judged is at fault";
  }
}

std::string in_process(const std::string& process, const std::string& text) {
  return process.empty() ? text : process + ": " + text;
}

std::string share_text(std::uint64_t part, std::uint64_t whole) {
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  if (part == whole || part == 0) return part == 0 ? "none" : "all";
  return fmt::format("{} ({:.2g}%)", with_commas(part), std::min(percent, 99.0));
}

}  // namespace

Line answer_of(const Outcome& outcome) {
  const Difference* gravest = outcome.gravest();
  if (gravest == nullptr) {
    return {"identical: the runs have the same bits in all that was compared.", Tone::good};
  }
  return {fmt::format("{}: {}.", verdict_text(*gravest), meaning_of(*gravest)), tone_of(*gravest)};
}

std::string trace_text(const record::Trace& trace) {
  std::vector<std::string> words = trace.heading.command;
  if (!words.empty()) words.front() = std::filesystem::path(words.front()).filename().string();
  std::int64_t steps = 0;
  for (const record::StoredPart& part : trace.parts) {
    if (part.part.kind != record::PartKind::worker) steps = std::max(steps, part.steps);
  }
  std::string text = fmt::format("{}: {} of {}, on {}", trace.file.string(),
                                 counted(static_cast<std::size_t>(steps), "step"),
                                 fmt::join(words, " "), trace.heading.name);
  if (!trace.ending) return text + "; it was cut short";
  return trace.ending->failure.empty() ? text : text + "; it " + trace.ending->failure;
}

std::vector<std::string> simulation_texts(const Traces& traces) {
  std::vector<std::string> texts;
  for (const std::size_t side : {0, 1}) {
    const std::string& gpu = traces[side]->heading.simulated_gpu;
    if (gpu.empty()) continue;
    texts.push_back(fmt::format("{} used {}.", kSideNames[side], record::simulation_text(gpu)));
  }
  return texts;
}

std::string verdict_text(const Difference& difference) {
  std::string text(name_of(difference.verdict));
  if (!difference.requested_by.empty()) text = "requested " + text;
  return difference.cause.empty() ? text : fmt::format("{} ({})", text, difference.cause);
}

Tone tone_of(const Difference& difference) {
  if (difference.verdict == Verdict::unproven) return Tone::warning;
  return difference.gravity() > gravity(Verdict::unproven, false) ? Tone::bad : Tone::good;
}

std::string when_text(const Difference& difference) {
  const std::int64_t a = difference.spots[0].step;
  const std::int64_t b = difference.spots[1].step;
  std::vector<std::string> parts;
  if (!difference.process.empty()) parts.push_back(difference.process);
  if (a == b) {
    if (a != 0) parts.push_back(fmt::format("step {}", a));
  } else if (a == 0 || b == 0) {
    parts.push_back(fmt::format("step {} of {}", a + b, kSideNames[a == 0 ? 1 : 0]));
  } else {
    parts.push_back(fmt::format("step {} of A and {} of B", a, b));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string where_text(const Difference& difference, std::size_t most_names) {
  const Spot& spot = difference.spots[difference.blamed];
  std::vector<std::string> parts;
  if (!difference.operation.empty()) parts.push_back(difference.operation);
  if (!difference.tensor.empty()) {
    std::vector<std::string> names{difference.tensor};
    names.insert(names.end(), difference.more_tensors.begin(), difference.more_tensors.end());
    parts.push_back(listed(names, most_names));
  }
  if (!spot.file.empty()) {
    const bool is_shared = line_text(difference.spots[0]) == line_text(difference.spots[1]);
    parts.push_back(fmt::format("at {}{}{}", line_text(spot), is_shared ? "" : " of ",
                                is_shared ? "" : kSideNames[difference.blamed]));
  }
  if (!spot.module.empty()) parts.push_back("in " + spot.module);
  if (!spot.backward.empty()) parts.push_back("by " + spot.backward);
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string command_text(const std::string& command, const ViewOptions& options) {
  constexpr std::string_view kName = "samebits";
  const std::size_t at = command.starts_with(kName) ? 0 : command.find(" samebits ") + 1;
  if (command.compare(at, kName.size(), kName) != 0) return command;
  return std::string(command).replace(at, kName.size(), command_line(options.program, {}));
}

std::vector<std::string> portable_commands(const Outcome& outcome, const Traces& traces,
                                           const ViewOptions& options) {
  std::vector<std::string> commands;
  for (const std::size_t side : {0, 1}) {
    if (outcome.gravest() == nullptr || !outcome.gravest()->wants_portable[side]) continue;
    std::vector<std::string> words{"portable", "--"};
    std::ranges::copy(traces[side]->heading.command, std::back_inserter(words));
    const std::string command = command_line(options.program, words);
    if (std::ranges::count(commands, command) == 0) commands.push_back(command);
  }
  return commands;
}

std::vector<std::string> coverage_texts(const Outcome& outcome) {
  Compared all;
  const Compared* farthest = nullptr;
  std::vector<std::string> linings;
  for (const Compared& compared : outcome.compared) {
    all.steps += compared.steps;
    all.calls += compared.calls;
    all.judged_calls += compared.judged_calls;
    all.items += compared.items;
    if (!compared.lining.empty()) linings.push_back(in_process(compared.process, compared.lining));
    if (compared.parting && !compared.drift.empty() &&
        (farthest == nullptr || compared.drift.back().distance > farthest->drift.back().distance)) {
      farthest = &compared;
    }
  }
  std::vector<std::string> texts{fmt::format(
      "Compared {}{}: {} of state and {}{}.", counted(static_cast<std::size_t>(all.steps), "step"),
      outcome.compared.size() > 1
          ? fmt::format(" in {} pairs of processes", outcome.compared.size())
          : "",
      counted(all.items, "piece"), counted(all.calls, "call"),
      all.calls == 0 ? ""
                     : fmt::format(", {} of them judged on both sides",
                                   share_text(all.judged_calls, all.calls)))};
  if (farthest != nullptr) {
    texts.push_back(in_process(
        farthest->process,
        fmt::format(
            "The parameters differ from A's step {} on, by about {:.1e} of their norm at step {}.",
            *farthest->parting, farthest->drift.back().distance, farthest->drift.back().step)));
  }
  texts.insert(texts.end(), linings.begin(), linings.end());
  return texts;
}

std::string aside_text(const Aside& aside) { return in_process(aside.process, aside.text); }

}  // namespace samebits::diff
