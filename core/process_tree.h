// Ending processes together with those that they started, as a compiler's driver starts its passes.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <set>

namespace samebits {

// The process and its descendants, as they are now.
std::set<pid_t> family_of(pid_t root);

// Sends SIGTERM, and SIGKILL to whatever is left after `grace`. The roots must be children of this
// process that were not yet waited for.
void end_process_trees(const std::set<pid_t>& roots, std::chrono::milliseconds grace);

}  // namespace samebits
