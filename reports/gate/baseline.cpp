#include "reports/gate/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "reports/machines.h"

namespace samebits {
namespace {

const Outcome* outcome_of(const CaseRecord& record, const std::string& backend) {
  for (const Result& result : record.results) {
    if (std::ranges::find(result.backends, backend) != result.backends.end())
      return &result.outcome;
  }
  return nullptr;
}

bool attempted(const CaseRecord& record) {
  return std::ranges::any_of(record.results, [](const Result& result) {
    return result.outcome.status != Status::unsupported;
  });
}

// Errors differ only in their messages, so a known one stands for no other.
bool same_finding(const Finding& now, const Finding& old) {
  if (old.known != nullptr && now.known == nullptr && now.known_in_other_versions == nullptr) {
    return false;
  }
  return now.kind == old.kind && now.judgement.operation == old.judgement.operation &&
         now.judgement.cause == old.judgement.cause &&
         now.judgement.gravity() == old.judgement.gravity();
}

// A result that never came was worse for every operation in its case.
bool milder(const Finding& now, const Finding& old) {
  const bool same_operation =
      old.kind != FindingKind::judgement || now.judgement.operation == old.judgement.operation;
  return now.kind == FindingKind::judgement && old.kind != FindingKind::broken_promise &&
         same_operation && now.judgement.gravity() < old.judgement.gravity();
}

std::string scope_of(const RunRecord& run) {
  std::string scope =
      fmt::format("{} selection of suite version {}", run.selection, run.suite_version);
  for (const std::string& filter : run.filters) scope += " " + filter;
  return scope;
}

Finding missing(const std::string& what, const std::string& detail) {
  return finding_of(FindingKind::missing, what, detail);
}

}  // namespace

Baseline::Baseline(const Report& now, const std::vector<Finding>& findings, const Report& before,
                   const KnownFindings& known)
    : now_(&now), names_(shown_names_of(now)) {
  for (const Finding& finding : findings) {
    current_[{finding.run, finding.case_id, finding.backend}].push_back(&finding);
  }
  std::map<std::size_t, std::pair<std::size_t, Successors>> heirs;  // by earlier run
  const auto matches = match_runs(now, before);
  for (std::size_t run = 0; run < matches.size(); ++run) {
    if (!matches[run]) continue;
    heirs[*matches[run]] = {run, match_backends(now.runs[run], before.runs[*matches[run]])};
  }
  for (Finding& old : findings_of(before, known)) {
    if (!heirs.contains(old.run)) continue;
    const auto& [run, successors] = heirs.at(old.run);
    if (!old.backend.empty() && !successors.contains(old.backend)) continue;
    const Place place{run, old.case_id,
                      old.backend.empty() ? "" : successors.at(old.backend)->name};
    earlier_[place].push_back(std::move(old));
  }
  const std::vector<std::string> old_names = shown_names_of(before);
  for (std::size_t old = 0; old < before.runs.size(); ++old) {
    if (heirs.contains(old)) {
      compare_run(heirs.at(old).first, before.runs[old], heirs.at(old).second);
      continue;
    }
    regressions_.push_back(missing("machine", "no run has its name or its hardware"));
    regressions_.back().machine = old_names[old];
  }
}

bool Baseline::had(const Finding& finding) const {
  const Place place{finding.run, finding.case_id, finding.backend};
  const auto earlier = earlier_.find(place);
  if (earlier == earlier_.end() || finding.kind == FindingKind::nothing_judged) return false;
  return std::ranges::any_of(earlier->second, [&](const Finding& old) {
    const auto remains = [&](const Finding* other) { return same_finding(*other, old); };
    // A graver finding that is still there excuses nothing beside it.
    return same_finding(finding, old) ||
           (milder(finding, old) && std::ranges::none_of(current_.at(place), remains));
  });
}

Finding& Baseline::add(Finding finding, std::size_t run) {
  finding.run = run;
  finding.machine = names_[run];
  return regressions_.emplace_back(std::move(finding));
}

void Baseline::compare_run(std::size_t run, const RunRecord& before, const Successors& successors) {
  const RunRecord& now = now_->runs[run];
  compare_gpus(run, before);
  for (const BackendRecord& old : before.backends) {
    if (successors.contains(old.name)) continue;
    const auto skip = std::ranges::find(now.skips, old.family, &Skip::family);
    const std::string why = skip == now.skips.end() ? "" : ": " + skip->reason;
    add(missing("backend", "the baseline ran it" + why), run).backend = old.name;
  }
  std::map<std::string_view, const CaseRecord*> cases;
  for (const CaseRecord& record : now.cases) cases[record.id] = &record;
  const std::string lost = scope_of(now) == scope_of(before)
                               ? "the baseline ran it"
                               : fmt::format("the baseline ran the {}, and this is the {}",
                                             scope_of(before), scope_of(now));
  for (const CaseRecord& old : before.cases) {
    if (const auto found = cases.find(old.id); found != cases.end()) {
      compare_case(run, *found->second, old, before, successors);
    } else if (attempted(old)) {
      add(missing("case", lost), run).case_id = old.id;
    }
  }
}

void Baseline::compare_gpus(std::size_t run, const RunRecord& before) {
  std::multiset<std::string> tested;
  for (const Gpu& gpu : now_->runs[run].gpus) {
    if (gpu.tested) tested.insert(gpu.name);
  }
  std::vector<std::string> lost;
  for (const Gpu& gpu : before.gpus) {
    if (gpu.tested && tested.extract(gpu.name).empty()) lost.push_back(gpu.name);
  }
  // A tested GPU of another model replaces one.
  for (std::size_t i = tested.size(); i < lost.size(); ++i) {
    add(missing("GPU", "the baseline tested " + lost[i]), run);
  }
}

void Baseline::compare_case(std::size_t run, const CaseRecord& now, const CaseRecord& before,
                            const RunRecord& old_run, const Successors& successors) {
  const bool same_inputs = now.input_hash == before.input_hash;
  if (!same_inputs && now_->runs[run].suite_version == old_run.suite_version) {
    const std::string detail = fmt::format("the inputs hash to {}, but to {} in the baseline",
                                           now.input_hash, before.input_hash);
    add(finding_of(FindingKind::different_inputs, now.operation, detail), run).case_id = now.id;
  }
  for (const BackendRecord& old_backend : old_run.backends) {
    const Outcome* old = outcome_of(before, old_backend.name);
    if (old == nullptr || old->status != Status::judged) continue;
    if (!successors.contains(old_backend.name)) continue;
    const BackendRecord& backend = *successors.at(old_backend.name);
    const Outcome* outcome = outcome_of(now, backend.name);
    if (outcome == nullptr || outcome->status == Status::unsupported) {
      const std::string fate =
          outcome == nullptr ? "not run now" : "unsupported now: " + outcome->message;
      Finding& lost = add(missing("result", "judged in the baseline, " + fate), run);
      lost.case_id = now.id;
      lost.backend = backend.name;
      lost.rerun = rerun_arguments(now.id, backend);
    } else if (outcome->status == Status::judged && same_inputs) {
      const bool promised = !backend.promise.empty() && backend.promise == old_backend.promise;
      compare_bits(run, now, backend, promised, outcome->output_hash == old->output_hash);
    }
  }
}

void Baseline::compare_bits(std::size_t run, const CaseRecord& record, const BackendRecord& backend,
                            bool promised, bool same_bits) {
  ++counts_.compared;
  if (same_bits) return;
  const Place place{run, record.id, backend.name};
  const auto found = current_.find(place);
  const auto serious = [](const Finding* finding) { return finding->serious(); };
  if (found != current_.end() && std::ranges::any_of(found->second, serious)) return;
  // Bits that were at fault have to change to be mended.
  const bool was_sound =
      !earlier_.contains(place) || std::ranges::none_of(earlier_.at(place), &Finding::serious);
  if (!promised || !was_sound) {
    ++counts_.changed_bits;
    return;
  }
  const std::string detail =
      backend.promise + " promises the same bits, but the baseline has others";
  Finding& broken = add(finding_of(FindingKind::broken_promise, record.operation, detail), run);
  broken.case_id = record.id;
  broken.backend = backend.name;
  broken.rerun = rerun_arguments(record.id, backend);
}

}  // namespace samebits
