#include "record/summary.h"

#include <fmt/format.h>

#include "core/error.h"
#include "record/simulated_gpu.h"
#include "reports/file/json_writer.h"
#include "reports/text.h"

namespace samebits::record {
namespace {

constexpr std::size_t kMostShownGaps = 8;
constexpr std::size_t kWidestGap = 86;

void count_parts(const Trace& trace, Summary& summary) {
  summary.tally = trace.tally;
  summary.simulated_gpu = trace.heading.simulated_gpu;
  summary.parts = trace.parts.size();
  for (const StoredPart& stored : trace.parts) {
    if (stored.part.kind == PartKind::worker) continue;
    summary.steps += static_cast<std::uint64_t>(stored.steps);
    if (!stored.closed) ++summary.cut_parts;
  }
}

std::string size_text(std::uintmax_t bytes) {
  const auto size = static_cast<double>(bytes);
  return size < 1e6 ? fmt::format("{:.1f} kB", size / 1e3) : fmt::format("{:.1f} MB", size / 1e6);
}

}  // namespace

Summary summary_of(const std::filesystem::path& trace, std::uint64_t id, Ending ending,
                   int command_status) {
  Summary summary{.trace = trace, .ending = std::move(ending), .command_status = command_status};
  try {
    const std::unique_ptr<Trace> stored = open_trace(trace);
    if (stored->id != id) throw Error("another recording has replaced " + trace.string());
    count_parts(*stored, summary);
    std::error_code ignored;
    summary.bytes = file_size(trace, ignored);
  } catch (const Error& error) {
    if (summary.ending.lost.empty()) summary.ending.lost = error.what();
  }
  for (const std::string& process : summary.ending.unseen) {
    summary.tally.gaps.push_back("other processes: " + process);
  }
  return summary;
}

std::string Summary::problem() const {
  if (!ending.lost.empty()) return "the trace is incomplete: " + ending.lost;
  if (steps > 0 || tally.calls > 0) return "";
  return "nothing was recorded: no Python of the command ran a PyTorch operation, a Keras step or "
         "samebits.snapshot";
}

int Summary::status() const {
  return command_status == 0 && !problem().empty() ? 2 : command_status;
}

std::string Summary::text(bool verbose) const {
  const auto& [calls, judged_calls, faulty_calls, gaps] = tally;
  std::string text =
      fmt::format("Recorded {} in {} to {} ({}).\n", counted(steps, "step"), counted(parts, "part"),
                  printable(trace.string()), size_text(bytes));
  if (!simulated_gpu.empty())
    text += fmt::format("The run used {}.\n", simulation_text(simulated_gpu));
  if (calls > 0) {
    text += fmt::format("Judged {} of {} ({:.3g}%).\n", with_commas(judged_calls),
                        counted(calls, "call"),
                        100 * static_cast<double>(judged_calls) / static_cast<double>(calls));
  } else if (steps > 0) {
    text += "It holds the state at each step, but no operations.\n";
  }
  if (faulty_calls > 0) {
    text += fmt::format("A bug or lost precision shows in {}; `samebits audit` says more.\n",
                        counted(faulty_calls, "call"));
  }
  std::size_t shown = 0;
  for (const std::string& gap : gaps) {
    if (!verbose && shown++ == kMostShownGaps) {
      text += fmt::format("Not recorded: {} more, which -v lists\n", gaps.size() - kMostShownGaps);
      break;
    }
    text += "Not recorded: " + (verbose ? printable(gap) : clipped(gap, kWidestGap)) + "\n";
  }
  if (cut_parts > 0) {
    text += fmt::format("Cut short after a whole step: {}.\n", counted(cut_parts, "part"));
  }
  if (!ending.failure.empty()) text += fmt::format("The command {}.\n", ending.failure);
  if (!problem().empty()) text += fmt::format("samebits: {}\n", printable_lines(problem()));
  return text;
}

std::string Summary::json() const {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? OrderedJson() : OrderedJson(text);
  };
  return json_line({{"trace", trace.string()},
                    {"bytes", bytes},
                    {"status", status()},
                    {"failure", or_null(ending.failure)},
                    {"problem", or_null(problem())},
                    {"parts", parts},
                    {"cut_parts", cut_parts},
                    {"steps", steps},
                    {"calls", tally.calls},
                    {"judged_calls", tally.judged_calls},
                    {"faulty_calls", tally.faulty_calls},
                    {"simulated_gpu", or_null(simulated_gpu)},
                    {"unread", tally.gaps}}) +
         "\n";
}

}  // namespace samebits::record
