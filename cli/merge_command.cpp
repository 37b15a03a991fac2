#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/files.h"

namespace samebits {
namespace {

struct MergeArguments {
  std::vector<std::filesystem::path> reports;
  std::optional<std::filesystem::path> output;
};

int merge_command(const MergeArguments& arguments, const OutputFlags& flags) {
  if (arguments.output) require_writable(*arguments.output);
  const Report report = load_reports(arguments.reports);
  if (arguments.output) save_report(*arguments.output, report);
  print((flags.json ? merge_json : merge_text)(report, shipped_known_findings(),
                                               view_options(flags)));
  if (arguments.output) announce(*arguments.output);
  return kSuccess;
}

}  // namespace

Action declare_merge(Flags& flags) {
  const auto arguments = std::make_shared<MergeArguments>();
  flags.reports(arguments->reports);
  flags.path("-o,--output", arguments->output, "Write the merged report here");
  return [arguments](const OutputFlags& output) { return merge_command(*arguments, output); };
}

}  // namespace samebits
