#include "reports/gate/demands.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "core/glob.h"
#include "reports/audits.h"
#include "reports/machines.h"
#include "reports/text.h"

namespace samebits {
namespace {

bool judged_anything(const RunRecord& run, const BackendRecord& backend) {
  return std::ranges::any_of(run.cases, [&](const CaseRecord& record) {
    const Outcome* outcome = outcome_on(record, backend.name);
    return outcome != nullptr && outcome->status == Status::judged;
  });
}

void add_unmatched(const Scope& scope, const Selector& selector, Ledger& ledger) {
  const std::string unused = selector.unused();
  if (unused.empty()) return;
  ledger.add_apart(finding_of(FindingKind::unmatched_demand, scope.place,
                              fmt::format("{}: no result matches {}", scope.place, unused)),
                   "");
}

void require_backends(const Report& report, const Scope& scope, Ledger& ledger) {
  const Scope machines{.labels = scope.labels, .machines = scope.machines};
  Selector selector(machines);
  for (std::size_t position = 0; position < report.runs.size(); ++position) {
    const RunRecord& run = report.runs[position];
    if (run.audit || !selector.covers_machine(label_of(run), run.name)) continue;
    selector.use_machine(label_of(run), run.name);
    for (const std::string& glob : scope.backends) {
      const auto serves = [&](const BackendRecord& backend) {
        return (matches_glob(glob, backend.name) || matches_glob(glob, backend.family)) &&
               judged_anything(run, backend);
      };
      if (std::ranges::any_of(run.backends, serves)) continue;
      const auto skip = std::ranges::find_if(run.skips, [&](const Skip& skipped) {
        return matches_glob(glob.substr(0, glob.find('/')), skipped.family);
      });
      const std::string why =
          skip == run.skips.end() ? "no such backend judged anything" : skip->reason;
      Finding lacking = finding_of(FindingKind::required_backend, glob,
                                   fmt::format("{} requires it, but {}", scope.place, why));
      lacking.backend = glob;
      ledger.add(std::move(lacking), position);
    }
  }
  add_unmatched(scope, selector, ledger);
}

class EqualBitsCheck {
 public:
  EqualBitsCheck(const EqualBits& demand, Baseline* baseline, Breaches& breaches)
      : demand_(&demand), baseline_(baseline), breaches_(&breaches), selector_(demand.scope) {}

  void check(const Report& report) {
    for (std::size_t run = 0; run < report.runs.size(); ++run) {
      add_run(run, report.runs[run]);
      if (!demand_->across_machines) settle();
    }
    settle();
    const Scope& scope = demand_->scope;
    add_unmatched(scope, selector_, breaches_->firm);
    if (!compared_ && selector_.unused().empty()) {
      breaches_->notes.push_back(
          {PolicyNote::Kind::unused, scope.place,
           "demands equal bits, but there was nothing to compare them with"});
    }
  }

 private:
  struct Side {
    Member first;
    std::size_t results = 0;
  };
  // Results that must agree: those of one case and inputs, and perhaps of one backend.
  using Party = std::tuple<std::string_view, std::string_view, std::string>;

  void add_run(std::size_t position, const RunRecord& run) {
    if (!selector_.covers_machine(label_of(run), run.name)) return;
    std::vector<const CaseRecord*> records;
    for (const CaseRecord& record : run.cases) {
      if (selector_.cases.cover(record.id)) records.push_back(&record);
    }
    for (const BackendRecord& backend : run.backends) {
      if (!selector_.backends.cover(backend.name, backend.family)) continue;
      const std::string kind = demand_->across_backends ? "" : name_on_any_machine(backend);
      bool used = false;
      for (const CaseRecord* record : records) {
        const Member member{position, &backend, record, outcome_on(*record, backend.name)};
        if (member.outcome == nullptr || !member.judged()) continue;
        used = true;
        selector_.cases.use(record->id);
        add(member, kind);
      }
      if (!used) continue;
      selector_.backends.use(backend.name, backend.family);
      selector_.use_machine(label_of(run), run.name);
    }
  }

  void add(const Member& member, const std::string& kind) {
    const Outcome& outcome = *member.outcome;
    if (!outcome.repeatable) breach(member, "they change between repeats", breaches_->firm);
    if (demand_->across_machines || demand_->across_backends) {
      Side& side =
          parties_[{member.record->id, member.record->input_hash, kind}][outcome.output_hash];
      if (side.results++ == 0) side.first = member;
    }
    if (!demand_->across_baseline || baseline_ == nullptr) return;
    const std::optional<Member> old = baseline_->earlier(member);
    if (!old || !old->judged()) return;
    compared_ = true;
    if (old->outcome->output_hash != outcome.output_hash) {
      breach(member, "the baseline has others", breaches_->of_baseline);
    }
  }

  // The finding goes to the smallest side, as that is where one would start to look.
  void settle() {
    for (const auto& [party, by_hash] : std::exchange(parties_, {})) {
      std::vector<Side> sides;
      for (const auto& [hash, side] : by_hash) sides.push_back(side);
      compared_ = compared_ || sides.size() > 1 || sides.front().results > 1;
      if (sides.size() == 1) continue;
      std::ranges::sort(sides, {}, [](const Side& side) {
        return std::tuple(side.results, side.first.run, side.first.backend);
      });
      std::vector<std::string> names;
      for (const auto& [first, results] : sides) {
        names.push_back(first.backend->name);
        if (demand_->across_machines) names.back() += " on " + breaches_->firm.name(first.run);
        if (results > 1) names.back() += fmt::format(" (+{})", with_commas(results - 1));
      }
      breach(sides.front().first, listed(names, 3) + " differ", breaches_->firm);
    }
  }

  void breach(const Member& member, const std::string& how, Ledger& ledger) const {
    const Finding finding =
        finding_of(FindingKind::unequal_bits, member.record->operation,
                   fmt::format("{} demands equal bits, but {}", demand_->scope.place, how));
    ledger.add(placed(finding, *member.record, *member.backend), member.run);
  }

  const EqualBits* demand_;
  Baseline* baseline_;
  Breaches* breaches_;
  Selector selector_;
  std::map<Party, std::map<std::string_view, Side>> parties_;
  bool compared_ = false;
};

}  // namespace

Breaches breaches_of(const Report& report, const Policy& policy, Baseline* baseline) {
  Breaches breaches(report);
  if (has_only_audits(report)) {
    const auto pass_over = [&](const Scope& scope) {
      breaches.notes.push_back({PolicyNote::Kind::unused, scope.place,
                                "concerns the suites, and there are only audits here"});
    };
    std::ranges::for_each(policy.required, pass_over);
    std::ranges::for_each(policy.equal_bits, pass_over, &EqualBits::scope);
    return breaches;
  }
  for (const Scope& scope : policy.required) require_backends(report, scope, breaches.firm);
  for (const EqualBits& demand : policy.equal_bits) {
    EqualBitsCheck(demand, baseline, breaches).check(report);
  }
  return breaches;
}

}  // namespace samebits
