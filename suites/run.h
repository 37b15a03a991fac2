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

}  // namespace samebits
