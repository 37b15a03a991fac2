#include <fmt/format.h>

#include <exception>
#include <memory>

#include "audit/launch.h"
#include "audit/session.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/page_output.h"
#include "core/error.h"
#include "kernels/torch/discover.h"

namespace samebits {
namespace {

struct AuditArguments {
  audit::Options options;
  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> reproducers;
  PageOutput page;
  std::optional<std::string> prepare;
};

// No output may replace another, or a file that the command names.
void prepare_outputs(AuditArguments& arguments) {
  audit::Options& options = arguments.options;
  std::vector<std::filesystem::path> taken(options.command.begin(), options.command.end());
  for (const auto& [flag, file] :
       {std::pair("--output", arguments.output), std::pair("--calls", options.calls)}) {
    if (!file) continue;
    require_own_file(flag, *file, taken);
    taken.push_back(*file);
  }
  arguments.page.prepare(taken, {});
  options.reproducers = arguments.reproducers.value_or(options.reproducers);
  if (exists(options.reproducers) && !is_directory(options.reproducers)) {
    throw Error(fmt::format("{} is not a folder; name one for the reproducers with --reproducers",
                            options.reproducers.string()));
  }
}

// The files come first, so that a closed pipe loses none; nor does a full disk lose the summary.
void deliver(const audit::Conclusion& conclusion, const AuditArguments& arguments,
             const OutputFlags& flags) {
  std::exception_ptr failure;
  try {
    if (arguments.output) save_report(*arguments.output, conclusion.report);
    arguments.page.write(
        [&](const PageOptions& page) {
          return audit_page(conclusion.report, shipped_known_findings(), conclusion.strict, page);
        },
        flags);
  } catch (const Error&) {
    failure = std::current_exception();
  }
  const ViewOptions view = view_options(flags);
  print(flags.json ? conclusion.json(view) : conclusion.text(view));
  if (failure) std::rethrow_exception(failure);
  if (arguments.output) announce(*arguments.output);
  arguments.page.announce();
}

int audit_command(AuditArguments& arguments, const OutputFlags& flags) {
  const std::vector<std::string>& command = arguments.options.command;
  if (arguments.prepare) {
    if (!command.empty()) throw Error("--prepare audits nothing; give it or a command, not both");
    fmt::print("{}\n", prepare_part(*arguments.prepare, pytorch::Part::hook).string());
    return kSuccess;
  }
  if (command.empty()) throw Error("name a command, as in: audit -- python train.py");
  prepare_outputs(arguments);
  const audit::Session session(arguments.options);
  const audit::Ended ended = audit::launch(
      {.command = command, .folder = session.folder(), .stdout_to_stderr = flags.json});
  for (const std::string& process : ended.unseen) {
    audit::note_unseen(session.folder(), "other processes", process);
  }
  // What the other processes found is worth having, but must not pass as the whole.
  const bool is_whole = ended.complaint.empty();
  const audit::Conclusion conclusion =
      session.conclude(is_whole ? ended.failure : "had a process that could not load the hook");
  if (is_whole || !conclusion.report.runs.front().audit->operators.empty()) {
    deliver(conclusion, arguments, flags);
  }
  if (!is_whole) throw Error(ended.complaint);
  return conclusion.status;
}

}  // namespace

Action declare_audit(Flags& flags) {
  const auto given = std::make_shared<AuditArguments>();
  audit::Options& options = given->options;
  flags.path("-o,--output", given->output, "Write a report here, for merge and check");
  given->page.declare(flags);
  flags.path("--reproducers", given->reproducers,
             "Save each finding's inputs and script here (default: samebits-findings)", "FOLDER");
  flags.flag("--all", options.all, "Judge every call, not a sample of the repeated ones");
  flags.flag("--strict", options.strict, "Exit 1 on unproven operations too");
  flags.path("--calls", options.calls, "Write a line of JSON for each judged call");
  declare_identity(flags, options.name, options.label);
  flags.text("--prepare", "EXE", given->prepare, "Only compile the hook for this Python");
  flags.operands("COMMAND", options.command, "The program and its arguments, after --");
  flags.footer(
      "Exit status: 0 no fault found, 1 a bug or unrequested precision, 2 the program failed or no "
      "operation was seen.");
  return [given](const OutputFlags& output) { return audit_command(*given, output); };
}

}  // namespace samebits
