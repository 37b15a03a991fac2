// The command line: flags in, exit status out.
#include <array>
#include <cfenv>
#include <csignal>
#include <cstdio>

#include "cli/commands.h"
#include "core/interrupt.h"
#include "reports/text.h"

namespace samebits {
namespace {

constexpr std::array kCommands{
    Subcommand{"run", "Run the suites on each backend of this machine", declare_run},
    Subcommand{"merge", "Join machines, group equal bits and explain each split", declare_merge},
    Subcommand{"check", "The CI gate: exit 1 on a bug, lost precision or a crash", declare_check},
    Subcommand{"audit", "Judge the operations of your own PyTorch program", declare_audit},
    Subcommand{"record", "Fingerprint a run of your own program, for diff", declare_record},
    Subcommand{"diff", "Say where two recorded runs part, and why", declare_diff},
    Subcommand{"portable", "Run your PyTorch program with the same bits on every machine",
               declare_portable},
    Subcommand{"spread", "Rerun your program with last-bit nudges: is a gap just rounding?",
               declare_spread},
    Subcommand{"fleet", "Run on every node of a Ray cluster, and merge", declare_fleet},
    Subcommand{"judge", "Judge a result in a .npy or .safetensors file: exit 1 if it is wrong",
               declare_judge},
    Subcommand{"doctor", "List what was found on this machine, what was not, and why",
               declare_doctor},
};

}  // namespace
}  // namespace samebits

int main(int argc, char** argv) {
  // A preloaded library may have changed the rounding mode, which even parsing a number follows.
  std::fesetenv(FE_DFL_ENV);
  // A file over the size limit should give an error that names it, not end the process unexplained.
  std::signal(SIGXFSZ, SIG_IGN);
  samebits::clean_up_on_interrupt();
  int status = samebits::kCannotFinish;
  std::string complaint;
  try {
    status = samebits::parse_and_run(samebits::kCommands, argc, argv);
  } catch (const std::bad_alloc&) {
    complaint = "out of memory";
  } catch (const std::exception& error) {
    complaint = samebits::printable_lines(error.what());
  }
  samebits::stop_if_interrupted();
  if (!complaint.empty()) std::fprintf(stderr, "samebits: %s\n", complaint.c_str());
  return status;
}
