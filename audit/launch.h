// Runs the user's command so that each Python in it loads the hook on importing torch.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace samebits::audit {

struct Launch {
  std::vector<std::string> command;  // the program first; looked up on PATH if it has no slash
  std::filesystem::path folder;      // the session's
  bool stdout_to_stderr = false;
  // In place of an audit, each Python starts this package of the data folder: "record/startup".
  std::string startup;
};

// The command has this process's streams, and gets the signals that are sent to it. Its processes
// that are found using PyTorch without the hook are noted as unseen.
// Returns nothing if it succeeded, else how it ended: "exited with status 3".
// Throws Error if it cannot be started, or if the hook could not be compiled or loaded.
std::string launch(const Launch& request);

}  // namespace samebits::audit
