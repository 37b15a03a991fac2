// Runs to gate on, and the gate's decision in a few words.
#pragma once

#include "reports/gate/gate.h"
#include "tests/reports/records.h"

namespace samebits::test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;

inline const Outcome kSound = judged("1");
inline const Outcome kBug = judged("2", judgement(Verdict::bug));
inline const Outcome kKnown = judged("3", judgement(Verdict::bug, "overflow"));
inline const Outcome kDrift = judged("4", judgement(Verdict::precision, "drift"));
inline const Outcome kUnproven = judged("5", judgement(Verdict::unproven));

// The failures, as "bug; missing case", or "pass".
inline std::string failures_in(const Report& report, const GateOptions& options = {}) {
  std::string text;
  for (const Finding& finding : check(report, known_list(), options).failures) {
    if (!text.empty()) text += "; ";
    text += finding.kind == FindingKind::judgement ? name_of(finding.judgement->verdict)
                                                   : name_of(finding.kind);
    if (finding.kind == FindingKind::missing) text += " " + finding.judgement->operation;
  }
  return text.empty() ? "pass" : text;
}

inline std::string failures(std::vector<RunRecord> runs, const GateOptions& options = {}) {
  return failures_in(report_of(std::move(runs)), options);
}

inline std::string change(std::vector<RunRecord> before, std::vector<RunRecord> now,
                          GateOptions options = {}) {
  const Report baseline = report_of(std::move(before));
  options.baseline = &baseline;
  return failures(std::move(now), options);
}

inline std::string change(const Outcome& before, const Outcome& now,
                          const GateOptions& options = {}) {
  return change({run_with(before)}, {run_with(now)}, options);
}

inline RunRecord on(const std::vector<std::string>& backends, const Outcome& outcome = kSound) {
  return run_of("a", {case_of(kSum, {{backends, outcome}})});
}

inline RunRecord beside_a_sound_one(const Outcome& outcome) {
  return run_of("a", {case_of(kSum, {{{kAvx2}, outcome}, {{kAvx512}, kSound}})});
}

inline RunRecord labelled(RunRecord run, const std::string& label) {
  run.label = label;
  return run;
}

inline RunRecord named(RunRecord run, const std::string& name) {
  run.name = name;
  return run;
}

// Its own kernel version keeps it from being anyone's twin.
inline RunRecord unique(RunRecord run) {
  run.machine["kernel"] = run.name;
  return run;
}

inline Report with_absent(std::vector<RunRecord> runs, const std::vector<std::string>& names) {
  std::vector<Absentee> absent;
  absent.reserve(names.size());
  for (const std::string& name : names) absent.push_back({.name = name});
  return merge_runs(std::move(runs), std::move(absent));
}

}  // namespace samebits::test
