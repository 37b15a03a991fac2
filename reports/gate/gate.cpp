#include "reports/gate/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "reports/gate/baseline.h"
#include "reports/gate/demands.h"
#include "reports/gate/excuses.h"
#include "reports/machines.h"
#include "reports/names.h"
#include "reports/text.h"

namespace samebits {
namespace {

Finding finding_on(const Absentee& absentee) {
  Finding finding =
      finding_of(FindingKind::absent, std::string(name_of(absentee.why)),
                 absentee.detail.empty() ? std::string("it gave no report") : absentee.detail);
  finding.run = kNoRun;
  finding.machine = absentee.name;
  return finding;
}

class Gatekeeper {
 public:
  Gatekeeper(const Report& report, const KnownFindings& known, const GateOptions& options)
      : report_(&report),
        known_(&known),
        options_(&options),
        policy_(options.policy != nullptr ? options.policy : &no_policy_),
        excuses_(*policy_, options.today) {
    for (const RunRecord& run : report.runs) labels_.push_back(label_of(run));
    if (options.baseline != nullptr) baseline_.emplace(report, *options.baseline, known);
  }

  Gate decide() && {
    std::vector<Finding> findings = findings_of(*report_, *known_);
    if (baseline_) {
      Ledger regressions(*report_);
      gate_.baseline = baseline_->compare(findings, regressions);
      for (Finding& finding : regressions.take()) fail(std::move(finding));
    }
    for (Finding& finding : findings) decide_on(std::move(finding));
    if (report_->runs.empty()) {
      Finding empty = finding_of(FindingKind::nothing_judged, "", "the report has no run");
      empty.run = kNoRun;
      fail_firmly(std::move(empty));
    }
    decide_on_absentees();
    decide_on_twins();
    decide_on_demands();
    gate_.accepting = options_->accept;
    for (std::vector<Finding>* list : {&gate_.failures, &gate_.accepted}) sort_gravest_first(*list);
    return std::move(gate_);
  }

 private:
  void fail(Finding finding) {
    (options_->accept ? gate_.accepted : gate_.failures).push_back(std::move(finding));
  }

  void fail_firmly(Finding finding) {
    ++gate_.inexcusable;
    gate_.failures.push_back(std::move(finding));
  }

  // False if the policy does not list it. An expired entry overrules the baseline, which is likely
  // to date from a night that the entry let pass.
  bool settle_by_listing(Finding& finding, const std::string& label, const std::string& name) {
    const Excuses::Listing listing = excuses_.look_up(finding, label, name);
    if (listing == Excuses::Listing::none) return false;
    if (listing == Excuses::Listing::expired) {
      fail_firmly(std::move(finding));
    } else {
      gate_.in_policy.push_back(std::move(finding));
    }
    return true;
  }

  [[nodiscard]] bool would_fail(const Finding& finding) const {
    if (finding.kind == FindingKind::untested_gpu) return !options_->allow_untested_gpu;
    return finding.fails(options_->strict);
  }

  void decide_on(Finding finding) {
    const std::string& label = labels_[finding.run];
    const std::string& name = report_->runs[finding.run].name;
    excuses_.allow(finding, label, name);
    if (!would_fail(finding)) {
      excuses_.look_up(finding, label, name);  // so that its entry does not seem unused
      gate_.tolerated.push_back(std::move(finding));
    } else if (finding.kind == FindingKind::nothing_judged ||
               finding.kind == FindingKind::failed_program) {
      fail_firmly(std::move(finding));
    } else if (settle_by_listing(finding, label, name)) {
      return;
    } else if (baseline_ && baseline_->had(finding)) {
      gate_.in_baseline.push_back(std::move(finding));
    } else {
      fail(std::move(finding));
    }
  }

  void decide_on_absentees() {
    std::multiset<std::string> expected;
    if (baseline_) {
      for (const Absentee& absentee : baseline_->report().absent) expected.insert(absentee.name);
    }
    std::vector<Finding> unlisted;
    for (const Absentee& absentee : report_->absent) {
      Finding finding = finding_on(absentee);
      if (!settle_by_listing(finding, absentee.label, absentee.name)) {
        unlisted.push_back(std::move(finding));
      }
    }
    std::set<std::string_view> present;
    for (const RunRecord& run : report_->runs) present.insert(run.name);
    // The baseline's count too, or a fleet could lose a few more each night.
    const bool few = excuses_.tolerate(unlisted.size(), present.size());
    for (Finding& finding : unlisted) {
      if (!expected.extract(finding.machine).empty()) {
        gate_.in_baseline.push_back(std::move(finding));
      } else if (few) {
        gate_.in_policy.push_back(std::move(finding));
      } else {
        fail(std::move(finding));
      }
    }
  }

  // Whether this run gave the same in the baseline, wherever the twins part.
  bool was_as_odd(const OddTwins& odd, std::size_t position) {
    const RunRecord& run = report_->runs[position];
    return baseline_ && std::ranges::all_of(odd.results, [&](const Member& result) {
             const CaseRecord& record = *cases_.find(run, result.record->id);
             const Outcome& outcome = *outcome_on(record, result.backend->name);
             const std::optional<Member> old = baseline_->earlier(
                 {position, backend_named(run, result.backend->name), &record, &outcome});
             return old && old->outcome->status == outcome.status &&
                    old->outcome->output_hash == outcome.output_hash;
           });
  }

  void decide_on_twins() {
    gate_.twins = odd_twins_of(*report_);
    if (!options_->strict && !policy_->twins_must_agree) return;
    const std::vector<std::string> names = shown_names_of(*report_);
    for (const OddTwins& odd : gate_.twins) {
      const std::string detail = fmt::format(
          "{} in {}",
          odd.outnumbered ? "it differs from most of its twins" : "it and its twins disagree",
          listed(odd.cases(), 3));
      for (const std::size_t run : odd.runs) {
        Finding finding = finding_of(FindingKind::odd_twin, "", detail);
        finding.run = run;
        finding.machine = names[run];
        if (settle_by_listing(finding, labels_[run], report_->runs[run].name)) continue;
        if (policy_->twins_must_agree) {
          fail_firmly(std::move(finding));
        } else if (was_as_odd(odd, run)) {
          gate_.in_baseline.push_back(std::move(finding));
        } else {
          fail(std::move(finding));
        }
      }
    }
  }

  void decide_on_demands() {
    Breaches breaches = breaches_of(*report_, *policy_, baseline_ ? &*baseline_ : nullptr);
    for (Finding& finding : breaches.firm.take()) fail_firmly(std::move(finding));
    for (Finding& finding : breaches.of_baseline.take()) fail(std::move(finding));
    gate_.policy_notes = std::move(breaches.notes);
    excuses_.add_notes(gate_.policy_notes);
    std::ranges::stable_sort(gate_.policy_notes, {}, &PolicyNote::kind);
  }

  const Report* report_;
  const KnownFindings* known_;
  const GateOptions* options_;
  Policy no_policy_;
  const Policy* policy_;
  Excuses excuses_;
  std::optional<Baseline> baseline_;
  std::vector<std::string> labels_;
  CaseFinder cases_;
  Gate gate_;
};

}  // namespace

Gate check(const Report& report, const KnownFindings& known, const GateOptions& options) {
  return Gatekeeper(report, known, options).decide();
}

}  // namespace samebits
