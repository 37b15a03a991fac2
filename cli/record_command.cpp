#include <cstdio>
#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/error.h"
#include "record/recording.h"
#include "record/simulated_gpu.h"

namespace samebits {
namespace {

struct RecordArguments {
  record::Request request;
  std::optional<std::filesystem::path> trace;
  std::optional<std::string> judge;
  std::optional<std::string> gpu;
};

int record_command(RecordArguments& arguments, const OutputFlags& flags) {
  record::Request& request = arguments.request;
  if (!arguments.trace || request.command.empty()) {
    throw Error("name a trace and a command, as in: record -o a.trace -- python train.py");
  }
  require_own_file("--output", *arguments.trace, {request.command.begin(), request.command.end()});
  request.options.trace = *arguments.trace;
  if (arguments.judge) record::choose_judged_steps(*arguments.judge, request.options);
  if (request.options.keep_values) request.flags.emplace_back("--keep-values");
  if (arguments.gpu) {
    record::simulated_grid(*arguments.gpu);
    request.options.simulated_gpu = *arguments.gpu;
    request.flags.insert(request.flags.end(), {"--simulate", *arguments.gpu});
  }
  request.stdout_to_stderr = flags.json;

  const record::Summary summary = record::record_command(request);
  std::fputs(summary.text(flags.verbose).c_str(), stderr);
  if (flags.json) print(summary.json());
  return summary.status();
}

}  // namespace

Action declare_record(Flags& flags) {
  const auto given = std::make_shared<RecordArguments>();
  record::Request& request = given->request;
  flags.path("-o,--output", given->trace, "Write the trace here", "TRACE");
  flags.text("--judge", "STEPS", given->judge,
             "none, all, or steps as in 3,7-9 (default: the first step, then a sample)");
  flags.flag("--keep-values", request.options.keep_values,
             "Keep the values of each judged call's worst element");
  flags.text("--simulate", "GPU", given->gpu,
             "Give dropout the masks of a simulated GPU, as in a100, 30 or 30x1536");
  flags.text("--name", "TEXT", request.name, "Call this machine so (default: its host name)");
  flags.operands("COMMAND", request.command, "The program and its arguments, after --");
  flags.footer(
      "Exit status: the command's; but 2 if it succeeded and its steps were not all recorded.");
  return [given](const OutputFlags& output) { return record_command(*given, output); };
}

}  // namespace samebits
