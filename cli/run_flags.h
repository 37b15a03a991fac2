// The flags that say what a run tests. `run` acts on them, and `fleet` hands them to each node.
#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"
#include "suites/run.h"

namespace samebits {

class RunFlags {
 public:
  void declare(Flags& flags);

  // Without a name or a label, which are each machine's own.
  [[nodiscard]] RunOptions options() const;
  // Arguments from which `run` would get those options.
  [[nodiscard]] std::vector<std::string> arguments() const;

 private:
  RunOptions options_;
  bool quick_ = false;
  bool full_ = false;
};

}  // namespace samebits
