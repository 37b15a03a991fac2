#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "cli/merge_output.h"
#include "fleet/absence.h"

namespace samebits {
namespace {

struct MergeArguments {
  std::vector<std::filesystem::path> reports;
  std::vector<std::string> absent;
  MergeOutput merged;
};

int merge_command(MergeArguments& arguments, const OutputFlags& flags) {
  arguments.merged.prepare(arguments.reports);
  std::vector<Absentee> absent(arguments.absent.size());
  std::ranges::transform(arguments.absent, absent.begin(), fleet::parse_absentee);
  // What an earlier merge wrote into the folder would bring back runs that have left it.
  Report report = load_reports(arguments.reports, {arguments.merged.file.value_or("")});
  arguments.merged.deliver(fleet::with_absent(std::move(report), absent, arguments.merged.expected),
                           flags);
  return kSuccess;
}

}  // namespace

Action declare_merge(Flags& flags) {
  const auto arguments = std::make_shared<MergeArguments>();
  flags.reports(arguments->reports);
  arguments->merged.declare(flags, "Write the merged report here; .gz or .zst compresses it");
  flags.texts("--absent", "NAME:KIND:REASON", arguments->absent,
              "List this machine as dead, slow or failed");
  return [arguments](const OutputFlags& output) { return merge_command(*arguments, output); };
}

}  // namespace samebits
