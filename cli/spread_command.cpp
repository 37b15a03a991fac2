#include <fmt/format.h>

#include <charconv>
#include <cstdio>
#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/error.h"
#include "spread/conclusion.h"

namespace samebits {
namespace {

struct SpreadArguments {
  spread::Request request;
  std::optional<std::string> runs;
  bool strict = false;
};

int run_count(const std::string& text) {
  int count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < spread::kFewestRuns ||
      count > spread::kMostRuns) {
    throw Error(fmt::format("-n takes {} to {} runs, not {}", spread::kFewestRuns,
                            spread::kMostRuns, text));
  }
  return count;
}

int spread_command(SpreadArguments& arguments, const OutputFlags& flags) {
  spread::Request& request = arguments.request;
  if (request.command.empty()) throw Error("name a command, as in: spread -- python train.py");
  if (arguments.runs) request.runs = run_count(*arguments.runs);
  const spread::Conclusion conclusion = spread::conclude(
      spread::rerun(request, [](const std::string& line) { fmt::print(stderr, "{}\n", line); }));
  print(flags.json ? spread::spread_json(conclusion)
                   : spread::spread_text(conclusion, view_options(flags)));
  return conclusion.fails(arguments.strict) ? kGateFailed : kSuccess;
}

}  // namespace

Action declare_spread(Flags& flags) {
  const auto given = std::make_shared<SpreadArguments>();
  spread::Request& request = given->request;
  flags.text("-n,--runs", "N", given->runs, "Nudged runs, after two unnudged ones (default: 8)");
  flags.text("--metric", "NAME", request.metric,
             "A figure that the command prints, or a regular expression (default: the final loss)");
  flags.text("--against", "FIGURE", request.against,
             "Another machine's figure, or a file of what the command printed there");
  flags.flag("--strict", given->strict,
             "Exit 1 too if nothing can be told, or the unnudged runs differ");
  flags.operands("COMMAND", request.command, "The program and its arguments, after --");
  flags.footer(
      "Exit status: 0 done, 1 the figure is unusual, 2 a run failed, had no figure or could not be "
      "nudged.");
  return [given](const OutputFlags& output) { return spread_command(*given, output); };
}

}  // namespace samebits
