// Ending on SIGINT, SIGTERM or SIGHUP with no temporary file and no child process left.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <mutex>
#include <set>

namespace samebits {

// From now on those signals, unless they are being ignored, remove the leftovers and then end the
// process as they would have. For a program's main(): a library leaves signals to its host.
void clean_up_on_interrupt();
// Never returns once such a signal has come, so that the process ends by it and by nothing else.
void stop_if_interrupted();

// What an interrupt has to remove. None is acted on while an object of this class lives, so a
// thing can be made and listed in one step. Once one has come, the constructor never returns:
// workers that died of the same Ctrl-C must not be reported as crashes.
class Leftovers {
 public:
  Leftovers();

  std::set<std::filesystem::path>& paths;  // files or folders
  std::set<pid_t>& processes;

 private:
  std::unique_lock<std::mutex> lock_;
};

}  // namespace samebits
