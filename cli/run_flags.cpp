#include "cli/run_flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "kernels/cpu/discover.h"
#include "kernels/simulated/models.h"

namespace samebits {

void RunFlags::declare(Flags& flags) {
  Selection& selection = options_.selection;
  flags.text("--python", "EXE", options_.python, "Test the PyTorch of this Python");
  flags.flag("--quick", quick_, "Fewer cases and backends: about ten seconds");
  flags.flag("--full", full_, "Every case");
  flags.excludes("--full", "--quick");
  flags.words("--suite", "NAME", selection.suites, "Only reductions, dropout, adam or training");
  flags.words("--op", "NAME", selection.operations, "Only this operation, such as sum");
  flags.words("--format", "NAME", selection.formats, "Only float64, float32, bfloat16 or float16");
  flags.texts("--case", "GLOB", selection.cases,
              "Only cases with such a name; * stands for any text");
  flags.texts("--backend", "GLOB", selection.backends, "Only backends with such a name or family");
  flags.words(
      "--plant", "FAULT", options_.planted,
      fmt::format("Add a backend with a deliberate fault: {}", fmt::join(planted_faults(), ", ")));
  flags.words("--simulate", "GPU", options_.simulated,
              fmt::format("Add a software model of a GPU as a backend: {}",
                          fmt::join(gpu_model_names(), ", ")));
  flags.seconds("--timeout", options_.patience,
                "Count a call that takes longer as a hang (default: 120)");
}

RunOptions RunFlags::options() const {
  RunOptions options = options_;
  if (quick_) options.selection.tier = Tier::quick;
  if (full_) options.selection.tier = Tier::full;
  return options;
}

std::vector<std::string> RunFlags::arguments() const {
  std::vector<std::string> arguments{
      "--timeout", fmt::to_string(std::chrono::duration<double>(options_.patience).count())};
  if (quick_) arguments.emplace_back("--quick");
  if (full_) arguments.emplace_back("--full");
  if (const auto& python = options_.python) {
    // A node works in another folder, and looks a bare name up on its own PATH.
    const bool path = python->find('/') != std::string::npos;
    arguments.insert(arguments.end(),
                     {"--python", path ? std::filesystem::absolute(*python).string() : *python});
  }
  const Selection& selection = options_.selection;
  for (const auto& [flag, values] : {std::pair{"--suite", &selection.suites},
                                     {"--op", &selection.operations},
                                     {"--format", &selection.formats},
                                     {"--case", &selection.cases},
                                     {"--backend", &selection.backends},
                                     {"--plant", &options_.planted},
                                     {"--simulate", &options_.simulated}}) {
    for (const std::string& value : *values) arguments.insert(arguments.end(), {flag, value});
  }
  return arguments;
}

}  // namespace samebits
