#include <memory>

#include "cli/commands.h"
#include "cli/output.h"

namespace samebits {
namespace {

struct CheckArguments {
  std::vector<std::filesystem::path> reports;
  std::optional<std::filesystem::path> baseline;
  bool strict = false;
  bool allow_untested_gpu = false;
};

int check_command(const CheckArguments& arguments, const OutputFlags& flags) {
  const Report report = load_reports(arguments.reports);
  std::optional<Report> baseline;
  if (arguments.baseline) baseline = load_reports({*arguments.baseline});
  const Gate gate = check(report, shipped_known_findings(),
                          {.strict = arguments.strict,
                           .allow_untested_gpu = arguments.allow_untested_gpu,
                           .baseline = baseline ? &*baseline : nullptr});
  print((flags.json ? check_json : check_text)(report, gate, view_options(flags)));
  return gate.passed() ? kSuccess : kGateFailed;
}

}  // namespace

Action declare_check(Flags& flags) {
  const auto arguments = std::make_shared<CheckArguments>();
  flags.reports(arguments->reports);
  flags.path("--baseline", arguments->baseline,
             "Fail only on what got worse or went missing since this report");
  flags.flag("--strict", arguments->strict, "Fail on known findings and unproven results too");
  flags.flag("--allow-untested-gpu", arguments->allow_untested_gpu,
             "Pass although a GPU was present and went untested");
  return [arguments](const OutputFlags& output) { return check_command(*arguments, output); };
}

}  // namespace samebits
