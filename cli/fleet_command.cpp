#include <fmt/format.h>

#include <array>
#include <csignal>
#include <memory>

#include "cli/commands.h"
#include "cli/merge_output.h"
#include "cli/output.h"
#include "cli/run_flags.h"
#include "core/error.h"
#include "core/interrupt.h"
#include "fleet/absence.h"
#include "fleet/fleet.h"
#include "kernels/cpu/discover.h"
#include "kernels/simulated/models.h"

namespace samebits {
namespace {

constexpr const char* kDefaultFleetReport = "samebits-fleet.json";

struct FleetArguments {
  fleet::Options options;
  RunFlags run;
  MergeOutput merged;
};

// While it lives, a request to stop is only noted, so that what has come can be saved.
class DeferredStop {
 public:
  DeferredStop() {
    struct sigaction note{};
    note.sa_handler = [](int number) { noted_ = number; };
    note.sa_flags = SA_RESTART;
    for (std::size_t i = 0; i < kSignals.size(); ++i) {
      sigaction(kSignals[i], nullptr, &before_[i]);
      if (before_[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &note, nullptr);
    }
  }
  DeferredStop(const DeferredStop&) = delete;
  DeferredStop& operator=(const DeferredStop&) = delete;
  ~DeferredStop() {
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
    if (requested()) std::raise(noted_);
    stop_if_interrupted();
  }

  static bool requested() { return noted_ != 0; }

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};
  static inline volatile std::sig_atomic_t noted_ = 0;
  std::array<struct sigaction, kSignals.size()> before_{};
};

// A mistake is then said once and at once, and not by every node.
void check_names(const RunOptions& run) {
  select_cases(run.selection);
  for (const std::string& fault : run.planted) planted_backend(fault);
  for (const std::string& gpu : run.simulated) gpu_model_named(gpu);
}

// Half a night must not replace a whole one.
void save_interrupted(const Report& report, std::filesystem::path file) {
  if (is_regular_file(file)) file.replace_filename("interrupted-" + file.filename().string());
  save_report(file, report);
  announce(file);
}

int fleet_command(FleetArguments arguments, const OutputFlags& flags) {
  const RunOptions run = arguments.run.options();
  check_names(run);
  const std::filesystem::path file = arguments.merged.file.value_or(kDefaultFleetReport);
  arguments.merged.file = file;
  arguments.merged.prepare();
  arguments.options.pythons = fleet::pythons_for_ray(run.python);
  arguments.options.run_arguments = arguments.run.arguments();
  const auto say = [](const std::string& line) { std::fputs((line + "\n").c_str(), stderr); };
  Report report;
  {
    const DeferredStop stop;
    report =
        fleet::run_fleet(arguments.options, {.say = say, .interrupted = DeferredStop::requested});
    if (DeferredStop::requested() && !report.runs.empty()) save_interrupted(report, file);
  }
  if (report.runs.empty()) throw Error("no node gave a report, so nothing was written");
  arguments.merged.deliver(fleet::with_absent(std::move(report), {}, arguments.merged.expected),
                           flags);
  return kSuccess;
}

}  // namespace

Action declare_fleet(Flags& flags) {
  const auto arguments = std::make_shared<FleetArguments>();
  fleet::Options& options = arguments->options;
  flags.text("--address", "ADDRESS", options.address,
             "The cluster: HOST:PORT, ray://HOST:PORT, auto or local (default: $RAY_ADDRESS, else "
             "local, which starts a Ray on this machine)");
  arguments->merged.declare(flags, "Write the merged report here (default: samebits-fleet.json)");
  flags.path("--node-reports", options.node_reports,
             "Also write each node's report into this folder, as it comes", "FOLDER");
  flags.seconds("--node-timeout", options.node_limit,
                "Stop a node's run that takes longer, and list it as slow (default: 3600)");
  flags.seconds("--connect-timeout", options.connect_limit,
                "Give up on a cluster that takes longer to answer (default: 60)");
  flags.flag("--live-only", options.live_only, "Leave out nodes that crashed before the start");
  flags.text(
      "--program", "EXE", options.program,
      "samebits on the nodes (default: at this one's path, beside Ray's Python, or on PATH)");
  flags.text("--label", "TEXT", options.label,
             "For nodes without the Ray label samebits-label (default: the hardware class)");
  arguments->run.declare(flags);
  flags.footer(
      "A dead, slow or failing node is listed in the report, which then fails `check`.\n"
      "Exit status: 0 if any node reported, else 2. Needs Ray: pip install ray.");
  return [arguments](const OutputFlags& output) { return fleet_command(*arguments, output); };
}

}  // namespace samebits
