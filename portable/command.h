// Runs a command so that the PyTorch of each of its Pythons is portable.
#pragma once

#include "portable/journal.h"

namespace samebits::portable {

struct Request {
  std::vector<std::string> command;
  bool allows_gaps = false;
  std::string isa;  // empty for $SAMEBITS_ISA, or else the best
  bool stdout_to_stderr = false;
};

struct Summary {
  Journal journal;
  std::string isa;
  int command_status = 0;
  std::string failure;              // empty if the command succeeded
  std::string complaint;            // why one of its processes could not become portable
  std::vector<std::string> unseen;  // its processes that used PyTorch as it is
  bool allows_gaps = false;

  // Why the run must not pass although the command may have; else empty.
  [[nodiscard]] std::string problem() const;
  [[nodiscard]] int status() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
};

// Throws Error if it cannot be started.
Summary run_command(const Request& request);

}  // namespace samebits::portable
