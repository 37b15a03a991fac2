// Everything that `samebits run` does on one machine, short of showing and saving it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "suites/record.h"
#include "suites/runner.h"
#include "suites/selection.h"

namespace samebits {

struct RunOptions {
  Selection selection;
  std::optional<std::string> python;   // whose PyTorch to test
  std::vector<std::string> planted;    // faults to add as backends
  std::vector<std::string> simulated;  // GPUs whose models to add as backends
  std::string name;                    // of this machine; the host name if empty
  std::string label;                   // see RunRecord
  std::chrono::milliseconds patience = std::chrono::minutes(2);  // for one call
};

RunRecord run_suites(const RunOptions& options, const Progress& progress);

// Finds our own backends and starts them and PyTorch's, as a run would, but runs no case. A GPU
// counts as tested if a backend started on it.
RunRecord examine_machine(Discovery torch, const std::optional<std::string>& python);

}  // namespace samebits
