#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/error.h"
#include "core/files.h"
#include "diff/compare.h"
#include "diff/views/views.h"

namespace samebits {
namespace {

struct DiffArguments {
  diff::Both<std::string> files;
  std::optional<std::filesystem::path> page;
};

int diff_command(const DiffArguments& arguments, const OutputFlags& flags) {
  const auto& [first, second] = arguments.files;
  if (first.empty() || second.empty()) throw Error("name two traces, as in: diff a.trace b.trace");
  if (arguments.page) require_own_file("--html", *arguments.page, {first, second});
  const auto a = record::open_trace(first);
  const auto b = record::open_trace(second);
  const diff::Traces traces{a.get(), b.get()};
  const diff::Outcome outcome = diff::compare_traces(*a, *b);
  const ViewOptions view = view_options(flags);
  print(flags.json ? diff_json(outcome, traces, view) : diff_text(outcome, traces, view));
  if (arguments.page) {
    write_file_atomically(*arguments.page, diff_page(outcome, traces, view));
    announce(*arguments.page);
  }
  return outcome.fails() ? kGateFailed : kSuccess;
}

}  // namespace

Action declare_diff(Flags& flags) {
  const auto given = std::make_shared<DiffArguments>();
  flags.operand("A", given->files[0], "A trace that `samebits record` made");
  flags.operand("B", given->files[1], "The other run's");
  flags.path("--html", given->page, "Also write a page that plots the drift by step");
  flags.footer(
      "Exit status: 0 identical, rounding or requested precision, 1 anything graver, 2 a trace "
      "could not be read.");
  return [given](const OutputFlags& output) { return diff_command(*given, output); };
}

}  // namespace samebits
