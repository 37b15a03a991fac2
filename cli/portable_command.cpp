#include <fmt/format.h>

#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/error.h"
#include "kernels/torch/discover.h"
#include "portable/command.h"

namespace samebits {
namespace {

struct PortableArguments {
  portable::Request request;
  std::optional<std::string> prepare;
};

int portable_command(PortableArguments& arguments, const OutputFlags& flags) {
  portable::Request& request = arguments.request;
  if (arguments.prepare) {
    if (!request.command.empty())
      throw Error("--prepare runs nothing; give it or a command, not both");
    fmt::print("{}\n", prepare_part(*arguments.prepare, pytorch::Part::binding).string());
    return kSuccess;
  }
  if (request.command.empty()) throw Error("name a command, as in: portable -- python train.py");
  request.stdout_to_stderr = flags.json;
  const portable::Summary summary = portable::run_command(request);
  std::fputs(summary.text().c_str(), stderr);
  if (flags.json) print(summary.json());
  return summary.status();
}

}  // namespace

Action declare_portable(Flags& flags) {
  const auto given = std::make_shared<PortableArguments>();
  flags.flag("--allow-gaps", given->request.allows_gaps,
             "Warn of an operation without a portable kernel, and run PyTorch's");
  flags.text("--isa", "NAME", given->request.isa,
             "Use this instruction set, as in scalar or avx2 (default: the best)");
  flags.text("--prepare", "EXE", given->prepare, "Only compile the binding for this Python");
  flags.operands("COMMAND", given->request.command, "The program and its arguments, after --");
  flags.footer(
      "Exit status: the command's; but 2 if it succeeded and was not portable throughout.");
  return [given](const OutputFlags& output) { return portable_command(*given, output); };
}

}  // namespace samebits
