#include "reports/html/page.h"

#include <algorithm>
#include <set>
#include <utility>

#include "reports/audits.h"
#include "reports/html/page_data.h"
#include "reports/html/sections.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/answers.h"
#include "reports/views/audit_words.h"

namespace samebits {
namespace {

constexpr const char* kReportStyle =
#include "embedded/report_style.inc"
    ;

constexpr const char* kReportScript =
#include "embedded/report_script.inc"
    ;

std::string subtitle_of(const char* command, const Report& report) {
  std::set<std::string> simulated;
  std::set<std::string> starts;
  for (const RunRecord& run : report.runs) {
    for (const std::string& gpu : simulated_gpus_of(run)) simulated.insert(gpu);
    starts.insert(time_text(run.started));
  }
  std::string text = std::string("samebits ") + command + " · ";
  text += report.runs.size() == 1
              ? shown_names_of(report).front() + " · " + description_of(report.runs.front())
              : counted(report.runs.size(), "machine");
  if (!starts.empty()) {
    text += " · " + *starts.begin() + (starts.size() > 1 ? " to " + *starts.rbegin() : "") + " UTC";
  }
  if (simulated.empty()) return text;
  return text + " · " + listed({simulated.begin(), simulated.end()}) +
         ": modelled in software, not run on a GPU";
}

// The script fills them.
PageSection drawn_section(const char* id, const char* link, const char* heading, const char* lead) {
  return {id, link, heading, lead, element("noscript", {}, paragraph("This needs JavaScript."))};
}

bool has_training(const Report& report) {
  return std::ranges::any_of(report.runs, [](const RunRecord& run) {
    return std::ranges::any_of(run.cases, [](const CaseRecord& record) {
      return std::ranges::any_of(
          record.results, [](const Result& result) { return !result.outcome->growth.empty(); });
    });
  });
}

// `page` has its answer, and the sections that follow what went untested.
std::string completed(Page page, const Report& report, const KnownFindings& known, PageData data,
                      const PageOptions& options) {
  std::vector<PageSection>& sections = page.sections;
  sections.insert(sections.begin(), untested_section(report));
  sections.push_back(audits_page_section(report));
  std::erase_if(sections, [](const PageSection& section) { return section.body.empty(); });
  if (has_only_audits(report)) return html_of(page);
  sections.push_back(drawn_section(
      "cases", "Cases", "Cases",
      "Machines with equal bits share a group, and their backends with equal bits a column. Open a "
      "case for its cause, evidence, settings and remedy."));
  sections.push_back(causes_page_section(data.merged, report));
  sections.push_back(
      drawn_section("errors", "Errors", "Error against allowance",
                    "The worst element of each distinct result that passes the filters above. The "
                    "allowance is the largest error that legal arithmetic can make, so a sound "
                    "result may use all of it. Under “none” are results with no such element or no "
                    "finite allowance. A larger mark is more results."));
  if (has_training(report)) {
    sections.push_back(
        drawn_section("training", "Training", "Training error by step",
                      "How far the parameters stray from the same training in higher precision, "
                      "relative to their "
                      "length. Training magnifies rounding, so growth alone is no fault."));
  }
  sections.push_back(history_section(history_of(timeline_of(report, options.earlier), known)));
  sections.push_back(drawn_section("machines", "Machines", "Machines", ""));
  page.style = kReportStyle;
  page.script = kReportScript;
  page.data = std::move(data.json);
  return html_of(page);
}

PageSection ungated_findings(std::vector<Finding> findings, const Report& report,
                             const ViewOptions& options, bool strict = false) {
  const std::vector<Finding> tolerated = take_tolerated(findings, strict);
  return findings_page_section(
      {.faults = folds_of(findings),
       .passing = passing_of(tolerated),
       .twins = twin_notes(report, odd_twins_of(report), kMostNamesInNote)},
      report, options);
}

}  // namespace

std::string run_page(const Report& report, const KnownFindings& known, const PageOptions& options) {
  const std::vector<Finding> findings = findings_of(report, known);
  return completed({.answer = run_answer(report, results_of(report, findings), findings),
                    .subtitle = subtitle_of("run", report),
                    .sections = {ungated_findings(findings, report, options.view)}},
                   report, known, page_data(report, known, options.view), options);
}

std::string audit_page(const Report& report, const KnownFindings& known, bool strict,
                       const PageOptions& options) {
  const std::vector<Finding> findings = findings_of(report, known);
  return completed({.answer = audit_answer(report, findings, strict),
                    .subtitle = subtitle_of("audit", report),
                    .sections = {ungated_findings(findings, report, options.view, strict)}},
                   report, known, {}, options);
}

std::string merge_page(const Report& report, const KnownFindings& known,
                       const PageOptions& options) {
  PageData data = page_data(report, known, options.view);
  std::vector<Finding> findings = findings_of(report, known);
  Page page{.answer = with_absence(merge_answer(report, data.merged, findings), report),
            .subtitle = subtitle_of("merge", report)};
  page.sections.push_back(ungated_findings(std::move(findings), report, options.view));
  return completed(std::move(page), report, known, std::move(data), options);
}

std::string check_page(const Report& report, const KnownFindings& known, const Gate& gate,
                       const PageOptions& options) {
  PageFindings findings{
      .faults = folds_of(gate.failures),
      .passing = {{gate.passed() ? "Accepted" : "Also in need of accepting",
                   folds_of(gate.accepted)},
                  {"Also in the baseline", folds_of(gate.in_baseline)},
                  {"Excused by the policy", folds_of(gate.in_policy)}},
      .twins = twin_notes(report, gate.twins, kMostNamesInNote),
      .context = [&](const Finding& finding) { return changes_behind(finding, gate, 2); }};
  for (Passing& passing : passing_of(gate.tolerated))
    findings.passing.push_back(std::move(passing));
  Page page{.answer = check_answer(report, gate),
            .subtitle = subtitle_of("check", report),
            .sections = {findings_page_section(findings, report, options.view),
                         gate_section(report, gate)}};
  return completed(std::move(page), report, known, page_data(report, known, options.view), options);
}

}  // namespace samebits
