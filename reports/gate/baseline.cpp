#include "reports/gate/baseline.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/audits.h"
#include "reports/machines.h"

namespace samebits {
namespace {

// Twins share their outcomes, so this many reasons serve any fleet that is not all unlike.
constexpr std::size_t kMostKeptReasons = 100'000;

bool shown_by_one_result(FindingKind kind) { return kind <= FindingKind::error; }

// Errors differ only in their messages, so a known one stands for no other.
bool same_finding(const Finding& now, const Finding& old) {
  if (old.known != nullptr && now.known == nullptr && now.known_in_other_versions == nullptr) {
    return false;
  }
  return now.kind == old.kind && now.judgement->operation == old.judgement->operation &&
         now.judgement->cause == old.judgement->cause &&
         now.judgement->gravity() == old.judgement->gravity();
}

// A result that never came was worse for every operation in its case.
bool milder(const Finding& now, const Finding& old) {
  const bool same_operation =
      old.kind != FindingKind::judgement || now.judgement->operation == old.judgement->operation;
  return now.kind == FindingKind::judgement && old.kind != FindingKind::broken_promise &&
         same_operation && now.judgement->gravity() < old.judgement->gravity();
}

std::vector<Finding> own_findings(const Member& member, const KnownFindings& known) {
  return findings_of(*member.record, *member.backend, *member.outcome, known);
}

std::vector<std::string> names_only_in(const Roster& one, const Roster& other) {
  const std::vector<std::string> shown = shown_names_of(one.report());
  std::set<std::string_view> there;
  for (const RunRecord& run : other.report().runs) there.insert(run.name);
  for (const Absentee& absentee : other.report().absent) there.insert(absentee.name);
  std::vector<std::string> names;
  for (const auto& [label, hosts] : one.labels()) {
    for (const auto& [name, runs] : hosts) {
      if (!there.contains(name)) names.push_back(shown[runs.front()]);
    }
  }
  return names;
}

bool is_valid(const Member& member) {
  return member.outcome->judgement.gravity() <= gravity(Verdict::precision, true);
}

Finding lost_result(const Member& member) {
  const std::string fate =
      member.outcome == nullptr ? "not run now" : "unsupported now: " + member.outcome->message;
  return placed(missing("result", "judged in the baseline, " + fate), *member.record,
                *member.backend);
}

}  // namespace

Baseline::Baseline(const Report& now, const Report& before, const KnownFindings& known)
    : now_(now), before_(before), known_(&known), matches_(match_runs(now, before)) {
  for (std::size_t run = 0; run < matches_.size(); ++run) {
    if (!matches_[run]) continue;
    const RunRecord& old = before.runs[*matches_[run]];
    for (const auto& [name, successor] : match_backends(now.runs[run], old)) {
      predecessors_[successor] = backend_named(old, name);
    }
  }
}

BaselineChanges Baseline::compare(const std::vector<Finding>& findings, Ledger& ledger) {
  for (const Finding& finding : findings) {
    if (finding.kind != FindingKind::broken_promise) continue;
    broken_promises_.emplace(finding.run, finding.case_id, finding.backend);
  }
  beyond_processors_ = add_fleet_losses(now_, before_, matches_, ledger);
  BaselineChanges all{.joined = names_only_in(now_, before_), .left = names_only_in(before_, now_)};
  for (const auto& [label, hosts] : now_.labels()) {
    if (!before_.labels().contains(label)) all.new_labels.push_back(label);
  }
  std::set<std::string> new_programs;
  all.group_of.resize(matches_.size());
  std::map<std::pair<std::vector<SettingChange>, bool>, std::size_t> positions;
  for (std::size_t run = 0; run < matches_.size(); ++run) {
    const std::optional<AuditRecord>& audit = now_.report().runs[run].audit;
    if (audit && !matches_[run]) new_programs.insert(program_of(*audit));
    if (!matches_[run]) continue;
    if (audit) ++all.audits;
    MachineChanges own{.runs = {run}};
    compare_cases(compare_backends(own, ledger), own, ledger);
    const auto [position, is_new] =
        positions.try_emplace({own.settings, own.bits.total() > 0}, all.groups.size());
    if (is_new) all.groups.push_back({.settings = std::move(own.settings)});
    all.group_of[run] = position->second;
    all.groups[position->second].runs.push_back(run);
    all.groups[position->second].bits.add(own.bits);
  }
  for (const MachineChanges& group : all.groups) all.bits.add(group.bits);
  all.beyond_processors.assign(beyond_processors_.begin(), beyond_processors_.end());
  all.new_programs.assign(new_programs.begin(), new_programs.end());
  all.compared = compared_;
  all.worsened = worsened_;
  all.left_out = std::move(left_out_);
  all.changed_bits = all.bits.total() - all.bits.faulty;
  return all;
}

std::vector<Baseline::Succession> Baseline::compare_backends(MachineChanges& changes,
                                                             Ledger& ledger) {
  const std::size_t run = changes.runs.front();
  const RunRecord& now = now_.report().runs[run];
  const RunRecord& before = report().runs[*matches_[run]];
  for (const std::string& gpu : lost_gpus(now, before)) {
    ledger.add(missing("GPU", "the baseline tested " + gpu), run);
  }
  std::set<SettingChange> settings;
  for (const SettingChange& change : settings_between(before, now)) settings.insert(change);
  std::vector<Succession> successions;
  for (const BackendRecord& backend : now.backends) {
    const auto old = predecessors_.find(&backend);
    if (old == predecessors_.end()) {
      settings.insert(backend_change("", backend.name));
      continue;
    }
    const std::vector<SettingChange> own = settings_between(before, *old->second, now, backend);
    settings.insert(own.begin(), own.end());
    successions.push_back({.before = old->second, .now = &backend, .same_settings = own.empty()});
  }
  for (const BackendRecord& old : before.backends) {
    if (std::ranges::count(successions, &old, &Succession::before) > 0) continue;
    settings.insert(backend_change(old.name, ""));
    if (is_beyond_processor(now, before, old)) {
      if (!now_.covers(label_of(now), old)) beyond_processors_.insert(old.name);
      continue;
    }
    const auto skip = std::ranges::find(now.skips, old.family, &Skip::family);
    Finding lost = missing(
        "backend", "the baseline ran it" + (skip == now.skips.end() ? "" : ": " + skip->reason));
    lost.backend = old.name;
    ledger.add(std::move(lost), run);
  }
  changes.settings.assign(settings.begin(), settings.end());
  return successions;
}

void Baseline::compare_cases(const std::vector<Succession>& backends, MachineChanges& changes,
                             Ledger& ledger) {
  const std::size_t run = changes.runs.front();
  const RunRecord& now = now_.report().runs[run];
  const RunRecord& before = report().runs[*matches_[run]];
  const auto add = [&](Finding finding, const CaseRecord& record) {
    finding.case_id = record.id;
    ledger.add(std::move(finding), run);
  };
  const Finding lost_case =
      missing("case", scope_of(now) == scope_of(before)
                          ? "the baseline ran it"
                          : fmt::format("the baseline ran the {}, and this is the {}",
                                        scope_of(before), scope_of(now)));
  for (const CaseRecord& old : before.cases) {
    const CaseRecord* record = cases_now_.find(now, old.id);
    if (record == nullptr) {
      if (was_attempted(old)) add(lost_case, old);
      continue;
    }
    const bool same_inputs = record->input_hash == old.input_hash;
    if (!same_inputs && now.suite_version == before.suite_version) {
      const std::string detail = fmt::format("the inputs hash to {}, but to {} in the baseline",
                                             record->input_hash, old.input_hash);
      add(finding_of(FindingKind::different_inputs, old.operation, detail), old);
    } else if (!same_inputs) {
      left_out_.insert(old.id);
    }
    for (const Succession& backend : backends) {
      const Member then{*matches_[run], backend.before, &old,
                        outcome_on(old, backend.before->name)};
      if (then.outcome == nullptr || !then.judged()) continue;
      const Member member{run, backend.now, record, outcome_on(*record, backend.now->name)};
      if (member.outcome == nullptr || member.outcome->status == Status::unsupported) {
        ledger.add(lost_result(member), run);
      } else if (member.judged() && same_inputs) {
        compare_bits(member, then, backend.same_settings, changes.bits, ledger);
      }
    }
  }
}

void Baseline::compare_bits(const Member& now, const Member& before, bool same_settings,
                            ChangedBits& bits, Ledger& ledger) {
  ++compared_;
  if (is_valid(before) && !is_valid(now)) ++worsened_;
  if (now.outcome->output_hash == before.outcome->output_hash) return;
  if (same_settings && !may_vary(*now.record, *now.backend, *now.outcome) &&
      before.outcome->repeatable) {
    bits.add_unprompted(now);
  }
  const std::vector<Finding> findings = own_findings(now, *known_);
  const std::string& promise = now.backend->promise;
  const auto is_known = [](const Finding& finding) { return finding.known != nullptr; };
  if (std::ranges::any_of(findings, &Finding::serious) ||
      (!promise.empty() &&
       broken_promises_.contains({now.run, now.record->id, now.backend->name}))) {
    ++bits.faulty;
  } else if (!promise.empty() && promise == before.backend->promise && !was_at_fault(before)) {
    ++bits.faulty;
    const Finding broken =
        finding_of(FindingKind::broken_promise, now.record->operation,
                   promise + " promises the same bits, but the baseline has others");
    ledger.add(placed(broken, *now.record, *now.backend), now.run);
  } else if (std::ranges::any_of(findings, is_known)) {
    ++bits.known;
  } else if (!std::ranges::all_of(findings, &Finding::requested)) {
    ++bits.unproven;
  } else {
    if (reasons_.size() == kMostKeptReasons) reasons_.clear();
    const auto [reason, is_new] = reasons_.try_emplace({now.outcome, before.outcome});
    if (is_new) reason->second = reason_for(now, before);
    bits.add_valid(now, reason->second);
  }
}

// Promised bits that were at fault have to change to be mended.
bool Baseline::was_at_fault(const Member& old) {
  return std::ranges::any_of(own_findings(old, *known_), &Finding::serious) ||
         had_beyond_results(FindingKind::broken_promise, old.record->operation,
                            {old.run, old.record->id, old.backend->name});
}

bool Baseline::had(const Finding& finding) {
  if (finding.run == kNoRun || !matches_[finding.run]) return false;
  const std::string& subject = finding.judgement->operation;
  const RunRecord& run = now_.report().runs[finding.run];
  if (finding.call != nullptr) {
    return std::ranges::any_of(
        audit_findings_of(report().runs[*matches_[finding.run]], *known_), [&](const Finding& old) {
          return old.backend == finding.backend && same_finding(finding, old);
        });
  }
  if (!shown_by_one_result(finding.kind) && finding.kind != FindingKind::broken_promise) {
    return had_beyond_results(finding.kind, subject, {*matches_[finding.run], finding.case_id, ""});
  }
  const CaseRecord& record = *cases_now_.find(run, finding.case_id);
  const Member member{finding.run, backend_named(run, finding.backend), &record,
                      outcome_on(record, finding.backend)};
  const std::optional<Member> old = counterpart(member);
  if (!old) return false;
  if (finding.kind == FindingKind::broken_promise) {
    // One party's breach marks them all, so only the bits show that another has joined it.
    return (!old->outcome->repeatable ||
            (old->outcome->output_hash == member.outcome->output_hash &&
             member.outcome->repeatable)) &&
           had_beyond_results(finding.kind, subject, {old->run, record.id, old->backend->name});
  }
  return std::ranges::any_of(own_findings(*old, *known_), [&](const Finding& earlier) {
    const auto remains = [&](const Finding& other) { return same_finding(other, earlier); };
    // A graver finding that is still there excuses nothing beside it.
    return same_finding(finding, earlier) ||
           (milder(finding, earlier) &&
            std::ranges::none_of(own_findings(member, *known_), remains));
  });
}

bool Baseline::had_beyond_results(FindingKind kind, const std::string& subject,
                                  const Place& place) {
  if (!beyond_results_) {
    beyond_results_.emplace();
    for (const Finding& old : findings_of(report(), *known_)) {
      if (shown_by_one_result(old.kind)) continue;
      beyond_results_->emplace(old.kind, old.judgement->operation,
                               Place(old.run, old.case_id, old.backend));
    }
  }
  return beyond_results_->contains({kind, subject, place});
}

std::optional<Member> Baseline::counterpart(const Member& member) {
  const auto backend = predecessors_.find(member.backend);
  if (backend == predecessors_.end()) return {};
  const std::size_t run = *matches_[member.run];
  const CaseRecord* record = cases_before_.find(report().runs[run], member.record->id);
  const Outcome* outcome = record == nullptr ? nullptr : outcome_on(*record, backend->second->name);
  if (outcome == nullptr) return {};
  return Member{.run = run, .backend = backend->second, .record = record, .outcome = outcome};
}

std::optional<Member> Baseline::earlier(const Member& member) {
  const std::optional<Member> old = counterpart(member);
  return old && old->record->input_hash == member.record->input_hash ? old : std::nullopt;
}

}  // namespace samebits
