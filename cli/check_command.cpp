#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <memory>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/page_output.h"
#include "core/error.h"
#include "core/files.h"
#include "reports/file/folders.h"

namespace samebits {
namespace {

struct CheckArguments {
  std::vector<std::filesystem::path> reports;
  std::optional<std::filesystem::path> baseline;
  std::optional<std::filesystem::path> policy;
  std::optional<std::filesystem::path> junit;
  std::optional<std::filesystem::path> markdown;
  PageOutput page;
  bool accept = false;
  bool strict = false;
  bool allow_untested_gpu = false;
};

// Returns every file that the command uses, but for the page.
Paths require_separate_outputs(const CheckArguments& arguments) {
  Paths taken = report_files(arguments.reports, {arguments.baseline.value_or("")}).files;
  if (arguments.policy) taken.push_back(*arguments.policy);
  if (arguments.baseline) {
    if (arguments.accept) require_own_file("--accept", *arguments.baseline, taken);
    std::ranges::copy(report_files({*arguments.baseline}, {}).files, std::back_inserter(taken));
  }
  for (const auto& [flag, file] :
       {std::pair("--junit", arguments.junit), std::pair("--markdown", arguments.markdown)}) {
    if (!file) continue;
    require_own_file(flag, *file, taken);
    taken.push_back(*file);
  }
  return taken;
}

std::optional<Report> load_baseline(const CheckArguments& arguments) {
  if (!arguments.baseline) return {};
  std::error_code ignored;
  if (status(*arguments.baseline, ignored).type() != std::filesystem::file_type::not_found) {
    return load_reports({*arguments.baseline});
  }
  if (arguments.accept) return {};
  throw Error(fmt::format("there is no baseline {}; to write the first one, add --accept",
                          arguments.baseline->string()));
}

int check_command(CheckArguments& arguments, const OutputFlags& flags) {
  arguments.page.prepare(require_separate_outputs(arguments), {});
  const Policy policy = arguments.policy ? load_policy(*arguments.policy) : Policy();
  const std::optional<Report> baseline = load_baseline(arguments);
  // A baseline kept among the reports must not stand in for the machines that are gone.
  const Report report = load_reports(arguments.reports, {arguments.baseline.value_or("")});
  const Gate gate = check(report, shipped_known_findings(),
                          {.strict = arguments.strict,
                           .allow_untested_gpu = arguments.allow_untested_gpu,
                           .baseline = baseline ? &*baseline : nullptr,
                           .policy = &policy,
                           .accept = arguments.accept});
  // The files come first, so that a closed pipe loses none, and none tells of an unwritten
  // baseline.
  const ViewOptions view = view_options(flags);
  std::vector<std::filesystem::path> written;
  if (arguments.accept && gate.passed())
    save_report(written.emplace_back(*arguments.baseline), report);
  if (arguments.junit) {
    write_file_atomically(written.emplace_back(*arguments.junit), check_junit(report, gate, view));
  }
  if (arguments.markdown) {
    write_file_atomically(written.emplace_back(*arguments.markdown),
                          check_markdown(report, gate, view));
  }
  arguments.page.write(
      [&](PageOptions page) {
        if (baseline) page.earlier.push_back(&*baseline);
        return check_page(report, shipped_known_findings(), gate, page);
      },
      flags);
  print((flags.json ? check_json : check_text)(report, gate, view));
  for (const std::filesystem::path& file : written) announce(file);
  arguments.page.announce();
  return gate.passed() ? kSuccess : kGateFailed;
}

}  // namespace

Action declare_check(Flags& flags) {
  const auto arguments = std::make_shared<CheckArguments>();
  flags.reports(arguments->reports);
  flags.path("--baseline", arguments->baseline,
             "Fail only on what got worse or went missing since this report");
  flags.flag("--accept", arguments->accept,
             "Write these reports to the --baseline file, which need not exist yet");
  flags.needs("--accept", "--baseline");
  flags.path("--policy", arguments->policy, "Apply the rules in this TOML file (see below)");
  flags.flag("--strict", arguments->strict,
             "Fail on PyTorch's known findings, unproven results and twins that differ too");
  flags.flag("--allow-untested-gpu", arguments->allow_untested_gpu,
             "Pass although a GPU was present and went untested");
  flags.path("--junit", arguments->junit, "Write the result here as JUnit XML");
  flags.path("--markdown", arguments->markdown, "Write a summary here in Markdown");
  arguments->page.declare(flags);
  flags.footer(R"(A policy has any of these tables; * in a name stands for any text:
  [[require]]     backends = ["torch-cuda"]
  [[equal_bits]]  cases = ["sum/*"], across = ["machines", "backends", "baseline"]
  [[allow]]       precision = "tf32"
  [[known]]       cases = ["dot/*"], reason = "...", expires = 2030-01-31
  [absent]        max = 2
  [twins]         must_agree = true
Each key goes on a line of its own. Narrow a [[table]] with backends, labels or machines.)");
  return [arguments](const OutputFlags& output) { return check_command(*arguments, output); };
}

}  // namespace samebits
