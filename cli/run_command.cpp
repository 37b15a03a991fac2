#include <fmt/format.h>
#include <fmt/ranges.h>

#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "core/files.h"
#include "kernels/cpu/discover.h"
#include "kernels/simulated/models.h"
#include "suites/run.h"

namespace samebits {
namespace {

constexpr const char* kDefaultReport = "samebits-report.json";
// A run of this few cases is a close look, so it shows every result.
constexpr std::size_t kMostDetailedCases = 3;

struct RunArguments {
  RunOptions options;
  std::optional<std::filesystem::path> output;
  bool quick = false;
  bool full = false;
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
  if (arguments.output || !arguments.options.selection.cases.empty()) return arguments.output;
  return kDefaultReport;
}

int run_command(RunArguments arguments, const OutputFlags& flags) {
  if (arguments.quick) arguments.options.selection.tier = Tier::quick;
  if (arguments.full) arguments.options.selection.tier = Tier::full;
  if (arguments.list) {
    list_cases(arguments.options.selection, flags);
    return kSuccess;
  }
  const std::optional<std::filesystem::path> file = report_file(arguments);
  if (file) require_writable(*file);
  Report report;
  {
    ProgressBar bar;
    report.runs.push_back(run_suites(arguments.options, std::ref(bar)));
  }
  // Saved first, so that a closed pipe cannot lose the run.
  if (file) save_report(*file, report);
  const KnownFindings& known = shipped_known_findings();
  const ViewOptions view = view_options(flags);
  print(flags.json ? run_json(report, known, view) : run_text(report, known, view));
  if (!flags.json && (flags.verbose || report.runs.front().cases.size() <= kMostDetailedCases)) {
    print("\n" + case_details_text(report, known, view));
  }
  if (file) announce(*file);
  return kSuccess;
}

}  // namespace

Action declare_run(Flags& flags) {
  const auto arguments = std::make_shared<RunArguments>();
  RunOptions& options = arguments->options;
  Selection& selection = options.selection;
  flags.path("-o,--output", arguments->output,
             "Write the report here (default: samebits-report.json; none with --case)");
  flags.text("--python", "EXE", options.python, "Test the PyTorch of this Python");
  flags.flag("--quick", arguments->quick, "Fewer cases and backends: about ten seconds");
  flags.flag("--full", arguments->full, "Every case");
  flags.excludes("--full", "--quick");
  flags.words("--suite", "NAME", selection.suites, "Only reductions, dropout, adam or training");
  flags.words("--op", "NAME", selection.operations, "Only this operation, such as sum");
  flags.words("--format", "NAME", selection.formats, "Only float64, float32, bfloat16 or float16");
  flags.texts("--case", "GLOB", selection.cases,
              "Only cases with such a name; * stands for any text");
  flags.texts("--backend", "GLOB", selection.backends, "Only backends with such a name or family");
  flags.words(
      "--plant", "FAULT", options.planted,
      fmt::format("Add a backend with a deliberate fault: {}", fmt::join(planted_faults(), ", ")));
  flags.words("--simulate", "GPU", options.simulated,
              fmt::format("Add a software model of a GPU as a backend: {}",
                          fmt::join(gpu_model_names(), ", ")));
  flags.text("--name", "TEXT", options.name,
             "Call this machine so in the report (default: its host name)");
  flags.text("--label", "TEXT", options.label,
             "Machines with one label stand in for each other (default: the hardware class)");
  flags.seconds("--timeout", options.patience,
                "Count a call that takes longer as a hang (default: 120)");
  flags.flag("--list", arguments->list, "Print the selected cases' names and run nothing");
  return [arguments](const OutputFlags& output) { return run_command(*arguments, output); };
}

}  // namespace samebits
