#include "reports/compare/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "core/glob.h"
#include "reports/audits.h"
#include "reports/compare/members.h"
#include "reports/machines.h"
#include "reports/text.h"

namespace samebits {
namespace {

constexpr std::array<std::string_view, 16> kKinds{"judgement",      "crash",
                                                  "hang",           "error",
                                                  "broken-promise", "different-inputs",
                                                  "broken-backend", "nothing-judged",
                                                  "failed-program", "untested-gpu",
                                                  "missing",        "absent",
                                                  "odd-twin",       "required-backend",
                                                  "unequal-bits",   "unmatched-demand"};

bool any_glob(const std::vector<std::string>& globs, std::string_view text) {
  return std::ranges::any_of(globs, [&](const auto& glob) { return matches_glob(glob, text); });
}

bool describes(const KnownFinding& entry, const Finding& finding) {
  const Judgement& found = finding.judgement;
  if (entry.error_message) {
    return finding.kind == FindingKind::error && matches_glob(*entry.error_message, found.detail);
  }
  return finding.kind == FindingKind::judgement && !finding.requested() &&
         matches_glob(entry.operation, found.operation) && found.verdict == entry.verdict &&
         found.cause == entry.cause;
}

template <class Fits>
void look_up(Finding& finding, const BackendRecord& backend, const KnownFindings& known,
             Fits fits) {
  const auto version = torch_version_in(fact(backend.description.libraries, "torch"));
  for (const KnownFinding& entry : known) {
    if (!fits(entry)) continue;
    if (version && entry.covers(*version)) {
      finding.known = &entry;
      finding.known_in_other_versions = nullptr;
      return;
    }
    finding.known_in_other_versions = &entry;
  }
}

FindingKind kind_of(Status status) {
  if (status == Status::crash) return FindingKind::crash;
  return status == Status::hang ? FindingKind::hang : FindingKind::error;
}

class Collector {
 public:
  Collector(const Report& report, const KnownFindings& known)
      : report_(&report), known_(&known), names_(shown_names_of(report)) {}

  std::vector<Finding> collect() && {
    std::vector<bool> judged(report_->runs.size());
    for_each_lineup(*report_, "", [&](const Lineup& lineup) {
      for (const Member& member : lineup.members) {
        if (member.judged()) judged[member.run] = true;
        add_own(member);
      }
      if (!broken_promises(lineup.speakers).empty()) {
        for (const BrokenPromise& broken : broken_promises(lineup.members)) add_promise(broken);
      }
      if (inputs_differ(lineup.speakers)) add_inputs(lineup.members);
      reruns_.clear();
      judgements_.clear();
    });
    for (std::size_t run = 0; run < judged.size(); ++run) add_machine(run, judged[run]);
    sort_gravest_first(findings_);
    return std::move(findings_);
  }

 private:
  void add(Finding finding, std::size_t run) {
    finding.run = run;
    finding.machine = names_[run];
    findings_.push_back(std::move(finding));
  }

  void add(Finding finding, const Member& member) {
    finding.case_id = member.record->id;
    finding.backend = member.backend->name;
    finding.rerun = rerun_of(member);
    add(std::move(finding), member.run);
  }

  void add_own(const Member& member) {
    std::size_t position = 0;
    for (Finding& own : findings_of(*member.record, *member.backend, *member.outcome, *known_)) {
      own.judgement =
          judgements_.try_emplace({member.outcome, position++}, own.judgement).first->second;
      add(std::move(own), member);
    }
  }

  SharedList<std::string> rerun_of(const Member& member) {
    const std::vector<std::string> words = rerun_arguments(member.record->id, *member.backend);
    return reruns_.try_emplace(words, words).first->second;
  }

  [[nodiscard]] std::string sides_of(const std::vector<Group>& groups) const {
    std::vector<std::string> sides;
    for (const Group& group : groups) {
      const Member& first = group.members.front();
      sides.push_back(first.backend->name);
      if (names_.size() > 1) sides.back() += " on " + names_[first.run];
      if (group.members.size() > 1) sides.back() += fmt::format(" (+{})", group.members.size() - 1);
    }
    return listed(sides, 3);
  }

  void add_promise(BrokenPromise broken) {
    // The smallest group first, as that is where one would start to look.
    std::ranges::stable_sort(broken.groups, {},
                             [](const Group& group) { return group.members.size(); });
    const std::string detail =
        fmt::format("{} promises the same bits, but {}", broken.promise,
                    broken.groups.size() == 1 ? "they changed between repeats"
                                              : sides_of(broken.groups) + " differ");
    const Finding finding =
        finding_of(FindingKind::broken_promise,
                   broken.groups.front().members.front().record->operation, detail);
    for (const Group& group : broken.groups) {
      for (const Member& member : group.members) add(finding, member);
    }
  }

  void add_inputs(const std::vector<Member>& members) {
    const auto like_first = [&](const Member& member) {
      return member.record->input_hash == members.front().record->input_hash;
    };
    const Member& unlike_first = *std::ranges::find_if_not(members, like_first);
    const Member* last = nullptr;
    for (const Member& member : members) {
      if (last != nullptr && last->run == member.run) continue;
      last = &member;
      const Member& other = like_first(member) ? unlike_first : members.front();
      Finding finding = finding_of(
          FindingKind::different_inputs, member.record->operation,
          fmt::format("the inputs should be the same everywhere, but hash to {} here and {} on {}",
                      member.record->input_hash, other.record->input_hash, names_[other.run]));
      finding.case_id = member.record->id;
      finding.rerun = rerun_of(member);
      add(std::move(finding), member.run);
    }
  }

  void add_machine(std::size_t run, bool judged) {
    const auto with_remedy = [](const std::string& reason, const std::string& remedy) {
      return remedy.empty() ? reason : reason + ". Remedy: " + remedy;
    };
    for (const Gpu& gpu : report_->runs[run].gpus) {
      if (gpu.tested) continue;
      add(finding_of(FindingKind::untested_gpu, gpu.name, with_remedy(gpu.reason, gpu.remedy)),
          run);
    }
    for (const Skip& skip : report_->runs[run].skips) {
      if (!skip.broken) continue;
      const std::string detail = with_remedy(skip.reason, skip.remedy);
      add(finding_of(FindingKind::broken_backend, skip.family, detail), run);
    }
    if (const RunRecord& record = report_->runs[run]; record.audit) {
      for (Finding& own : audit_findings_of(record, *known_)) add(std::move(own), run);
      judged = counts_of(*record.audit).judged() > 0;
    }
    if (!judged) add(finding_of(FindingKind::nothing_judged, "", "no result was judged"), run);
  }

  const Report* report_;
  const KnownFindings* known_;
  std::vector<std::string> names_;
  std::vector<Finding> findings_;
  // Of the case at hand, so that the findings of twins take little room.
  std::map<std::vector<std::string>, SharedList<std::string>> reruns_;
  std::map<std::pair<const Outcome*, std::size_t>, Shared<Judgement>> judgements_;
};

}  // namespace

std::string_view name_of(FindingKind kind) { return kKinds.at(static_cast<std::size_t>(kind)); }

bool Finding::requested() const {
  return judgement->verdict == Verdict::precision && judgement->requested();
}

bool Finding::serious() const {
  if (known_in_suites() || requested()) return false;
  return kind != FindingKind::judgement || judgement->verdict != Verdict::unproven;
}

Finding finding_of(FindingKind kind, const std::string& subject, const std::string& detail) {
  Judgement judgement{.operation = subject, .cause = std::string(name_of(kind)), .detail = detail};
  if (kind == FindingKind::different_inputs) {
    judgement.verdict = Verdict::state;
    judgement.cause = "data";
  } else {
    judgement.verdict = kind >= FindingKind::broken_backend ? Verdict::unproven : Verdict::bug;
  }
  return {.kind = kind, .judgement = std::move(judgement)};
}

std::vector<Finding> findings_of(const Report& report, const KnownFindings& known) {
  return Collector(report, known).collect();
}

std::vector<Finding> findings_of(const CaseRecord& record, const BackendRecord& backend,
                                 const Outcome& outcome, const KnownFindings& known) {
  std::vector<Finding> findings;
  const auto consider = [&](const Judgement& judgement) {
    if (judgement.gravity() <= gravity(Verdict::rounding, false)) return;
    findings.push_back({.judgement = judgement});
  };
  if (outcome.status == Status::judged) {
    consider(outcome.judgement);
    std::ranges::for_each(outcome.further, consider);
  } else if (outcome.status != Status::unsupported) {
    findings.push_back(finding_of(kind_of(outcome.status), record.operation, outcome.message));
  }
  for (Finding& finding : findings) {
    look_up(finding, backend, known, [&](const KnownFinding& entry) {
      return describes(entry, finding) && any_glob(entry.cases, record.id) &&
             any_glob(entry.backends, backend.name);
    });
  }
  return findings;
}

Finding finding_of(const AuditFinding& call, const BackendRecord& backend,
                   const KnownFindings& known) {
  const Judgement& found = call.judgement;
  Finding finding{.case_id = "audit/" + found.operation,
                  .backend = call.backend,
                  .judgement = found,
                  .call = &call};
  look_up(finding, backend, known, [&](const KnownFinding& entry) {
    return !finding.requested() && found.verdict == entry.verdict && found.cause == entry.cause &&
           std::ranges::any_of(entry.calls, [&](const CallPattern& one) { return one.fits(call); });
  });
  return finding;
}

std::vector<Finding> audit_findings_of(const RunRecord& run, const KnownFindings& known) {
  const BackendIndex backends = backends_by_name(run);
  std::vector<Finding> findings;
  for (const AuditFinding& call : run.audit->findings) {
    findings.push_back(finding_of(call, *backends.at(call.backend), known));
  }
  if (!run.audit->failure.empty()) {
    findings.push_back(finding_of(FindingKind::failed_program, program_of(*run.audit),
                                  "the program " + run.audit->failure));
  }
  return findings;
}

void sort_gravest_first(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(!finding.serious(), -finding.judgement->gravity(), finding.kind);
  });
}

std::vector<Finding> take_tolerated(std::vector<Finding>& findings, bool strict) {
  const auto rest = std::ranges::stable_partition(
      findings, [&](const Finding& one) { return one.fails(strict); });
  std::vector<Finding> tolerated(rest.begin(), rest.end());
  findings.erase(rest.begin(), rest.end());
  return tolerated;
}

std::vector<std::string> rerun_arguments(const std::string& case_id, const BackendRecord& backend) {
  std::vector<std::string> arguments{"run", "--case", case_id, "--backend", backend.name};
  arguments.insert(arguments.end(), backend.rerun_arguments.begin(), backend.rerun_arguments.end());
  return arguments;
}

}  // namespace samebits
