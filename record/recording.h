// `samebits record` from start to end, over however many processes.
#pragma once

#include <string>
#include <vector>

#include "record/options.h"
#include "record/summary.h"

namespace samebits::record {

struct Request {
  Options options;  // but for the trace's id and the working folder
  std::vector<std::string> command;
  std::string name;                // of the machine; empty for its host name
  std::vector<std::string> flags;  // as in a Heading
  bool stdout_to_stderr = false;
};

// Reads --judge: "none", "all", or steps as in "3,7-9". Throws Error on anything else.
void choose_judged_steps(std::string_view given, Options& options);

// Throws Error if the command cannot start, or if the trace would replace a file of another kind.
// That file, or an older trace, then stays as it was.
Summary record_command(const Request& request);

}  // namespace samebits::record
