#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/answers.h"
#include "reports/views/audit_words.h"
#include "reports/views/escapes.h"
#include "reports/views/gate_notes.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

// Shared out among the machines that fail. Each has one at least.
constexpr std::size_t kMostFailedTests = 1000;
constexpr std::size_t kMostFindingsInTest = 3;
constexpr std::size_t kMostOutputNotes = 50;
constexpr std::size_t kWidestXmlLine = 400;

using Failures = std::vector<const Finding*>;

std::string xml_line(std::string_view text) { return xml_text(clipped(text, kWidestXmlLine)); }

struct Suite {
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t skipped = 0;
  std::string body;

  void add(const std::string& machine, const std::string& name, const std::string& content = "") {
    ++tests;
    body += fmt::format(R"(    <testcase classname="{}" name="{}" time="0")", xml_line(machine),
                        xml_line(name));
    body += content.empty() ? "/>\n" : ">\n      " + content + "\n    </testcase>\n";
  }
};

class JunitWriter {
 public:
  JunitWriter(const Report& report, const Gate& gate, const ViewOptions& options)
      : report_(&report), gate_(&gate), options_(&options) {}

  std::string write() && {
    std::vector<Failures> by_run(report_->runs.size());
    std::map<std::string, Failures> by_name;  // of machines that have no run here
    for (const Finding& finding : gate_->failures) {
      (finding.run == kNoRun ? by_name[finding.machine] : by_run[finding.run]).push_back(&finding);
      for (const std::size_t run : finding.also_on) by_run[run].push_back(&finding);
    }
    const std::size_t failing =
        by_name.size() + by_run.size() - std::size_t(std::ranges::count(by_run, Failures()));
    share_ = std::max<std::size_t>(1, kMostFailedTests / std::max<std::size_t>(failing, 1));
    const std::vector<std::string> names = shown_names_of(*report_);
    std::map<std::string, Suite> labels;
    for (std::size_t run = 0; run < by_run.size(); ++run) {
      add_machine(labels[label_of(report_->runs[run])], names[run], run, by_run[run]);
    }
    Suite fleet;
    for (const auto& [name, failures] : by_name) {
      add_machine(fleet, name.empty() ? "fleet" : name, kNoRun, failures);
    }
    add_excused_absentees(fleet);
    fleet.body += fmt::format("    <system-out>{}</system-out>\n", output());
    std::string body = suite_text("samebits", fleet);
    for (const auto& [label, suite] : labels) {
      body += suite_text(label, suite);
      fleet.tests += suite.tests;
      fleet.failures += suite.failures;
    }
    return fmt::format(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<testsuites name=\"samebits\" tests=\"{}\" failures=\"{}\" "
        "errors=\"0\">\n{}</testsuites>\n",
        fleet.tests, fleet.failures, body);
  }

 private:
  static std::string suite_text(const std::string& name, const Suite& suite) {
    return fmt::format(
        "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\" "
        "time=\"0\">\n{}  </testsuite>\n",
        xml_line(name), suite.tests, suite.failures, suite.skipped, suite.body);
  }

  // One test for each case that fails; the last takes all that there is no room for.
  void add_machine(Suite& suite, const std::string& machine, std::size_t run,
                   const Failures& failures) const {
    if (failures.empty()) suite.add(machine, machine);
    std::vector<std::pair<std::string, Failures>> tests;
    std::map<std::string, std::size_t> positions;
    for (const Finding* finding : failures) {
      const std::string name = finding->case_id.empty() ? subject_of(*finding) : finding->case_id;
      const auto [position, is_new] = positions.emplace(name, std::min(tests.size(), share_ - 1));
      if (position->second == tests.size()) tests.emplace_back(name, Failures());
      tests[position->second].second.push_back(finding);
    }
    if (positions.size() > tests.size()) {
      tests.back().first +=
          fmt::format(" and {} more", with_commas(positions.size() - tests.size()));
    }
    for (const auto& [name, findings] : tests) {
      ++suite.failures;
      suite.add(machine, fmt::format("{}: {}", machine, name),
                failure_text(machine, run, findings));
    }
  }

  [[nodiscard]] std::string failure_text(const std::string& machine, std::size_t run,
                                         const Failures& findings) const {
    const auto shown = std::span(findings).first(std::min(findings.size(), kMostFindingsInTest));
    std::string text;
    const auto add_line = [&](const std::string& line) {
      if (!line.empty()) text += xml_line(line) + "\n";
    };
    for (const Finding* finding : shown) {
      add_line(subject_of(*finding) +
               (where_text(*finding).empty() ? "" : ": " + where_text(*finding)));
      add_line(evidence_of(*finding));
      if (finding->call == nullptr) continue;
      add_line(operands_text(*finding->call));
      std::ranges::for_each(further_notes(*finding, 1), add_line);
    }
    if (shown.size() < findings.size()) {
      add_line("... and " + counted(findings.size() - shown.size(), "more finding"));
    }
    const Finding& first = *findings.front();
    add_line(changes_behind({.run = run, .machine = machine, .call = first.call}, *gate_, 4));
    if (const std::string command = rerun_text(first, *options_); !command.empty()) {
      text += xml_text(command) + "\n";
    }
    const std::string where = where_text(first);
    const std::string message =
        fmt::format("{} on {}{}", subject_of(first), machine, where.empty() ? "" : ": " + where);
    return fmt::format(R"(<failure type="{}" message="{}">{}</failure>)",
                       first.kind == FindingKind::judgement ? name_of(first.judgement->verdict)
                                                            : name_of(first.kind),
                       xml_line(message), text);
  }

  void add_excused_absentees(Suite& suite) const {
    for (const std::vector<Finding>* list :
         {&gate_->accepted, &gate_->in_baseline, &gate_->in_policy}) {
      for (const Finding& finding : *list) {
        if (finding.kind != FindingKind::absent) continue;
        ++suite.skipped;
        suite.add(finding.machine, finding.machine,
                  fmt::format(R"(<skipped message="{}"/>)",
                              xml_line(subject_of(finding) + ": " + evidence_of(finding))));
      }
    }
  }

  [[nodiscard]] std::string output() const {
    std::string text = xml_text(check_answer(*report_, *gate_).text) + "\n";
    for (const Notes& notes : {twin_notes(*report_, gate_->twins, 4), policy_notes(*gate_),
                               change_notes(*report_, *gate_, 4), cause_notes(*gate_, 4)}) {
      for (const Note& note : std::span(notes).first(std::min(notes.size(), kMostOutputNotes))) {
        text += xml_line(note.text) + "\n";
        for (const std::string& detail : note.details) text += "  " + xml_line(detail) + "\n";
      }
    }
    return text;
  }

  const Report* report_;
  const Gate* gate_;
  const ViewOptions* options_;
  std::size_t share_ = 1;  // of failed tests, for each machine
};

}  // namespace

std::string check_junit(const Report& report, const Gate& gate, const ViewOptions& options) {
  return JunitWriter(report, gate, options).write();
}

}  // namespace samebits
