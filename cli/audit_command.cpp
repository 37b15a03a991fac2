#include <fmt/format.h>
#include <unistd.h>

#include <memory>

#include "cli/commands.h"
#include "core/error.h"
#include "core/installation.h"
#include "kernels/torch/discover.h"

namespace samebits {
namespace {

struct AuditFlags {
  std::optional<std::string> prepare;
  std::optional<std::filesystem::path> calls;
  bool all = false;
  std::vector<std::string> command;
};

int run_audit(AuditFlags& flags) {
  if (flags.prepare) {
    fmt::print("{}\n{}\n", (data_directory() / "../../lib/libsamebits.so").string(),
               prepare_hook(*flags.prepare).string());
    return kSuccess;
  }
  if (flags.command.empty()) throw Error("name a command, as in: audit -- python train.py");
  setenv("SAMEBITS_AUDIT", ".", 1);
  if (flags.calls) setenv("SAMEBITS_AUDIT_CALLS", absolute(*flags.calls).c_str(), 1);
  setenv("SAMEBITS_AUDIT_PROGRAM", std::filesystem::read_symlink("/proc/self/exe").c_str(), 1);
  setenv("PYTHONPATH", (data_directory() / "kernels/torch/startup").c_str(), 1);
  std::vector<char*> words;
  for (std::string& word : flags.command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  throw Error("cannot start " + flags.command[0]);
}

}  // namespace

Action declare_audit(Flags& flags) {
  const auto given = std::make_shared<AuditFlags>();
  flags.flag("--all", given->all, "Judge every call, not a sample of the repeated ones");
  flags.path("--calls", given->calls, "Write a line of JSON for each judged call");
  flags.text("--prepare", "EXE", given->prepare, "Only compile the hook for this Python");
  flags.operands("COMMAND", given->command, "The program and its arguments, after --");
  return [given](const OutputFlags& /*output*/) { return run_audit(*given); };
}

}  // namespace samebits
