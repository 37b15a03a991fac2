// Runs the user's command so that each Python in it runs our start-up code.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/backend.h"

namespace samebits::audit {

struct Launch {
  std::vector<std::string> command;  // the program first; looked up on PATH if it has no slash
  std::filesystem::path folder;      // a PrivateFolder, which serves one launch
  bool stdout_to_stderr = false;
  // In place of an audit, each Python starts this package of the data folder: "record/startup".
  std::string startup;
  // In place of either, each Python makes its PyTorch portable, even after the command has ended.
  bool portable = false;
  Facts environment;                                 // added to this process's own
  std::optional<std::filesystem::path> stdout_file;  // replaced by what the command prints
  // Likewise. No one would see a prompt there, so the command then has no standard input.
  std::optional<std::filesystem::path> stderr_file;
  std::function<void()> once_started;  // may be empty; must not throw
};

struct Ended {
  int status = 0;       // as a shell gives it: 128 and the number of a signal that killed it
  std::string failure;  // empty if it succeeded, else "exited with status 3"
  // Its processes that were found using PyTorch without the hook, or still running at the end.
  std::vector<std::string> unseen;
  // Why a process stopped in our start-up code, as when the hook does not compile; else empty.
  std::string complaint;
  bool interrupted = false;  // this process was told to stop, whatever the command made of that
};

// The command has this process's streams, and gets the signals that are sent to it.
// Throws Error if it cannot be started.
Ended launch(const Launch& request);

}  // namespace samebits::audit
