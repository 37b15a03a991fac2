#include "reports/views/summary.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "reports/audits.h"
#include "reports/machines.h"
#include "verdict/hardware/simulated.h"

namespace samebits {
namespace {

std::size_t position_of(std::string_view heading) {
  return static_cast<std::size_t>(std::ranges::find(kHeadings, heading) - kHeadings.begin());
}

template <class Row>
Row& row_named(std::vector<Row>& rows, const std::string& name, std::string Row::* field) {
  const auto found = std::ranges::find(rows, name, field);
  if (found != rows.end()) return *found;
  rows.emplace_back().*field = name;
  return rows.back();
}

// A GPU or library that went untested is told apart; it says nothing about the arithmetic.
Ruling gravest_new(const std::vector<Finding>& findings) {
  Ruling ruling;
  for (const Finding& finding : findings) {
    if (finding.known_in_suites() || finding.kind == FindingKind::untested_gpu) continue;
    ruling.raise_to(ruling_of(finding.judgement));
  }
  return ruling;
}

struct Rulings {
  Ruling all;
  Ruling without_known{.verdict = Verdict::rounding};
};
using Place = std::pair<std::string_view, std::string_view>;  // case, backend

std::map<Place, Rulings> rulings_by_place(const std::vector<const Finding*>& findings) {
  std::map<Place, Rulings> rulings;
  for (const Finding* finding : findings) {
    Rulings& here = rulings[{finding->case_id, finding->backend}];
    here.all.raise_to(ruling_of(finding->judgement));
    if (finding->known == nullptr) here.without_known.raise_to(ruling_of(finding->judgement));
  }
  return rulings;
}

void count_result(BackendRow& row, const Outcome& outcome, const Rulings* found) {
  if (outcome.status == Status::unsupported) {
    row.tally.add("unsupported");
    return;
  }
  const Ruling own = ruling_of(outcome.judgement);
  const Rulings rulings = found != nullptr ? *found : Rulings{.all = own, .without_known = own};
  row.tally.add(heading_of(rulings.all, rulings.without_known));
  row.ruling.raise_to(rulings.without_known);
}

void count_like_for_like(const Split& split, Agreement& agreement) {
  std::unordered_map<std::string_view, const Group*> first_group;  // by backend name
  bool shared = false;
  bool differing = false;
  for (const Group& group : split.groups) {
    for (const Member& member : group.members) {
      const auto [first, is_new] = first_group.try_emplace(member.backend->name, &group);
      shared = shared || !is_new;
      differing = differing || first->second != &group;
    }
  }
  if (shared) ++agreement.like_for_like;
  if (differing) ++agreement.like_for_like_differing;
}

void add_factors(std::vector<Factors>& sets, const std::vector<Factors>& more) {
  sets.insert(sets.end(), more.begin(), more.end());
  sets = least_of(std::move(sets));
}

}  // namespace

std::vector<std::string> libraries_in(const Report& report) {
  std::set<std::string> names;
  for (const RunRecord& run : report.runs) {
    if (run.audit) continue;
    for (const BackendRecord& backend : run.backends) names.insert(library_of(backend));
  }
  names.erase("");
  std::vector<std::string> libraries(names.begin(), names.end());
  std::ranges::stable_partition(libraries, [](const auto& name) { return name == kPyTorch; });
  // They run only when asked for, and then they are the question.
  std::ranges::stable_partition(libraries, [](const auto& name) { return name == kSimulated; });
  return libraries;
}

void Tally::add(std::string_view heading, std::size_t count) {
  counts_.at(position_of(heading)) += count;
}

void Tally::add(const Tally& other) {
  for (const std::string_view heading : kHeadings) add(heading, other.of(heading));
}

std::size_t Tally::of(std::string_view heading) const { return counts_.at(position_of(heading)); }

std::size_t Tally::total() const { return std::reduce(counts_.begin(), counts_.end()); }

std::string_view heading_of(const Ruling& ruling, const Ruling& without_known) {
  if (without_known.harmless() && without_known.gravity() < ruling.gravity()) return "known";
  if (without_known.requested) return "requested";
  for (const FindingKind kind : {FindingKind::crash, FindingKind::hang, FindingKind::error}) {
    if (without_known.cause == name_of(kind)) return name_of(kind);
  }
  return name_of(without_known.verdict);
}

Results results_of(const Report& report, const std::vector<Finding>& findings) {
  std::map<std::size_t, std::vector<const Finding*>> by_run;
  for (const Finding& finding : findings) by_run[finding.run].push_back(&finding);
  Results results{.ruling = gravest_new(findings)};
  results.ruling.raise_to(ruling_of_sound_calls(report));
  std::unordered_map<std::string_view, std::size_t> rows;
  const auto row_of = [&](const std::string& name) -> BackendRow& {
    const auto [row, is_new] = rows.try_emplace(name, rows.size());
    if (is_new) results.backends.push_back({.name = name});
    return results.backends[row->second];
  };
  std::unordered_set<std::string_view> ids;
  for (std::size_t run = 0; run < report.runs.size(); ++run) {
    if (report.runs[run].audit) continue;
    const std::map<Place, Rulings> rulings = rulings_by_place(by_run[run]);
    for (const BackendRecord& backend : report.runs[run].backends) row_of(backend.name);
    for (const CaseRecord& record : report.runs[run].cases) {
      ids.insert(record.id);
      const auto first = rulings.lower_bound({record.id, ""});
      const bool any = first != rulings.end() && first->first.first == record.id;
      for (const Result& result : record.results) {
        for (const std::string& name : result.backends) {
          const auto found = any ? rulings.find({record.id, name}) : rulings.end();
          count_result(row_of(name), result.outcome,
                       found == rulings.end() ? nullptr : &found->second);
        }
      }
    }
  }
  results.cases = ids.size();
  for (const BackendRow& row : results.backends) {
    results.tally.add(row.tally);
    results.ruling.raise_to(row.ruling);
  }
  return results;
}

Agreement agreement_of(const Comparison& comparison, const std::string& library) {
  Agreement agreement{
      .library = library, .cases = comparison.cases.size(), .causes = causes_of(comparison)};
  for (const Split& split : comparison.cases) {
    const std::string_view heading = heading_of(split.ruling, split.without_known);
    OperationRow& row =
        row_named(agreement.operations, split.record->operation, &OperationRow::operation);
    row.tally.add(heading);
    row.ruling.raise_to(split.without_known);
    row.rounding_within = row.rounding_within || split.rounding_within;
    add_factors(row.goes_with, split.goes_with);
    if (!split.same_bits) agreement.differing.add(heading);
    count_like_for_like(split, agreement);
  }
  for (const OperationRow& row : agreement.operations) {
    agreement.ruling.raise_to(row.ruling);
    add_factors(agreement.goes_with, row.goes_with);
  }
  std::ranges::stable_sort(agreement.operations, std::greater(), [](const OperationRow& row) {
    return std::tuple(!row.ruling.harmless(), row.ruling.gravity(),
                      row.tally.total() - row.tally.of("identical"));
  });
  return agreement;
}

Causes torch_causes(const Report& report) {
  return causes_of(compare(report, {.library = std::string(kPyTorch)}));
}

Merged merged_of(const Report& report, const KnownFindings& known,
                 const std::vector<Finding>& findings, const LibraryVisitor& visit) {
  Merged merged{.ruling = gravest_new(findings)};
  for (const std::string& library : libraries_in(report)) {
    const Comparison own = compare(report, {.known = &known, .library = library});
    if (visit) visit(library, own);
    if (!own.cases.empty()) merged.libraries.push_back(agreement_of(own, library));
  }
  // Last, so that two comparisons are never in memory together.
  merged.all = compare(report, {.known = &known});
  if (merged.libraries.empty()) merged.libraries.push_back(agreement_of(merged.all, ""));
  for (const Agreement& agreement : merged.libraries) merged.ruling.raise_to(agreement.ruling);
  // Two libraries always have different generators. Counting that would make every merge `state`.
  for (const Split& split : merged.all.cases) {
    if (split.without_known.cause != kRngLayout) merged.ruling.raise_to(split.without_known);
  }
  merged.ruling.raise_to(ruling_of_sound_calls(report));
  if (merged.all.cases.empty() && !has_only_audits(report)) {
    merged.ruling.raise_to({.verdict = Verdict::unproven, .cause = "nothing-compared"});
  }
  return merged;
}

std::vector<Finding> all_findings(const Gate& gate) {
  std::vector<Finding> findings = gate.failures;
  for (const auto* more : {&gate.accepted, &gate.in_baseline, &gate.in_policy, &gate.tolerated}) {
    findings.insert(findings.end(), more->begin(), more->end());
  }
  return findings;
}

}  // namespace samebits
