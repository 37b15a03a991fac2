#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/page_output.h"
#include "cli/progress_bar.h"
#include "cli/run_flags.h"
#include "core/files.h"

namespace samebits {
namespace {

constexpr const char* kDefaultReport = "samebits-report.json";
// A run of this few cases is a close look, so it shows every result.
constexpr std::size_t kMostDetailedCases = 3;

struct RunArguments {
  RunFlags run;
  std::string name;
  std::string label;
  std::optional<std::filesystem::path> output;
  PageOutput page;
  bool list = false;
};

void list_cases(const Selection& selection, const OutputFlags& flags) {
  std::vector<std::string> ids;
  for (const Case& c : select_cases(selection)) ids.push_back(c.id());
  // Case names hold no character that JSON would escape.
  print(flags.json ? fmt::format("{{\"cases\": [\"{}\"]}}\n", fmt::join(ids, "\", \""))
                   : fmt::format("{}\n", fmt::join(ids, "\n")));
}

// Rerunning a finding's case must not replace the report in which it was found.
std::optional<std::filesystem::path> report_file(const RunArguments& arguments) {
  if (arguments.output || !arguments.run.options().selection.cases.empty()) return arguments.output;
  return kDefaultReport;
}

int run_command(RunArguments& arguments, const OutputFlags& flags) {
  RunOptions options = arguments.run.options();
  options.name = arguments.name;
  options.label = arguments.label;
  if (arguments.list) {
    list_cases(options.selection, flags);
    return kSuccess;
  }
  const std::optional<std::filesystem::path> file = report_file(arguments);
  if (file) require_writable(*file);
  arguments.page.prepare({}, {file});
  Report report;
  {
    ProgressBar bar;
    report.runs.push_back(run_suites(options, std::ref(bar)));
  }
  // Saved first, so that a closed pipe cannot lose the run.
  if (file) save_report(*file, report);
  const KnownFindings& known = shipped_known_findings();
  arguments.page.write([&](const PageOptions& page) { return run_page(report, known, page); },
                       flags);
  const ViewOptions view = view_options(flags);
  print(flags.json ? run_json(report, known, view) : run_text(report, known, view));
  if (!flags.json && (flags.verbose || report.runs.front().cases.size() <= kMostDetailedCases)) {
    print("\n" + case_details_text(report, known, view));
  }
  if (file) announce(*file);
  arguments.page.announce();
  return kSuccess;
}

}  // namespace

Action declare_run(Flags& flags) {
  const auto arguments = std::make_shared<RunArguments>();
  flags.path("-o,--output", arguments->output,
             "Write the report here (default: samebits-report.json; none with --case)");
  arguments->page.declare(flags);
  arguments->run.declare(flags);
  declare_identity(flags, arguments->name, arguments->label);
  flags.flag("--list", arguments->list, "Print the selected cases' names and run nothing");
  return [arguments](const OutputFlags& output) { return run_command(*arguments, output); };
}

}  // namespace samebits
