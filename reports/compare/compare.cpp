#include "reports/compare/compare.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "reports/audits.h"
#include "reports/compare/findings.h"
#include "reports/compare/remedies.h"
#include "reports/machines.h"

namespace samebits {
namespace {

// One call of these has no order of operations to differ in.
constexpr std::array<std::string_view, 5> kMathLibrary{"sqrt", "exp", "log", "tanh", "erf"};

// What the hashes alone say.
void rule_on_bits(const std::vector<Member>& members, Split& split) {
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> output_of_problem;
  bool rounding = false;
  for (const Member& member : members) {
    if (!member.judged()) continue;
    const Outcome& outcome = *member.outcome;
    const auto first = output_of_problem.try_emplace(
        {member.record->input_hash, outcome.draws_hash}, outcome.output_hash);
    rounding = rounding || first.first->second != outcome.output_hash || !outcome.repeatable;
  }
  // A sample of the draws can miss a parting near their end.
  if (split.groups.size() > 1) split.parting = parting_of(members);
  if (inputs_differ(members)) {
    split.ruling = {.verdict = Verdict::state, .cause = "data"};
  } else if (split.parting || (output_of_problem.size() > 1 && split.groups.size() > 1)) {
    split.ruling = {.verdict = Verdict::state, .cause = std::string(kRngLayout)};
  } else if (rounding) {
    split.explanation = explanation_of(split.groups);
    split.ruling = {.verdict = Verdict::rounding,
                    .cause = split.explanation ? split.explanation->contrast.cause
                                               : cause_of_rounding(members)};
  }
  split.rounding_within = rounding && split.ruling.verdict == Verdict::state;
}

Split split_of(const Lineup& lineup, const KnownFindings& known, const FactorTable& factors) {
  const std::vector<Member>& members = lineup.speakers;
  Split split{.record = members.front().record, .groups = groups_of(members)};
  split.same_bits = split.groups.size() == 1 && std::ranges::all_of(members, [](const Member& m) {
                      return m.judged() && m.outcome->repeatable;
                    });
  split.goes_with = factors.separating(split.groups);
  rule_on_bits(members, split);
  split.without_known = split.ruling;
  for (const Member& member : members) {
    for (const Finding& own :
         findings_of(*member.record, *member.backend, *member.outcome, known)) {
      split.ruling.raise_to(ruling_of(own.judgement));
      if (own.known == nullptr) split.without_known.raise_to(ruling_of(own.judgement));
    }
  }
  if (!broken_promises(members).empty()) {
    const Ruling broken{.verdict = Verdict::bug,
                        .cause = std::string(name_of(FindingKind::broken_promise))};
    split.ruling.raise_to(broken);
    split.without_known.raise_to(broken);
  }
  if (members.size() < lineup.members.size()) split.groups = groups_of(lineup.members);
  return split;
}

std::size_t torch_members(const Split& split) {
  std::size_t count = 0;
  for (const Group& group : split.groups) {
    for (const Member& member : group.members) {
      if (is_torch(*member.backend) && member.outcome->repeatable) ++count;
    }
  }
  return count;
}

bool has_torch(const Group& group) {
  return std::ranges::any_of(group.members, [](const Member& m) { return is_torch(*m.backend); });
}

// Where nothing else makes an unfused Adam agree, the same case on the fused path may show a way.
void add_fused_remedies(std::vector<Split>& splits) {
  std::map<std::string_view, const Split*> by_id;
  for (const Split& split : splits) by_id.emplace(split.record->id, &split);
  for (Split& split : splits) {
    const auto sibling = by_id.find(fused_sibling_of(split.record->id));
    if (!split.remedy.empty() || !split.explanation || sibling == by_id.end()) continue;
    const Split& fused = *sibling->second;
    if (!is_torch(*split.explanation->here.backend) ||
        !is_torch(*split.explanation->there.backend) || fused.ruling.verdict > Verdict::rounding ||
        torch_members(fused) < torch_members(split)) {
      continue;
    }
    if (!fused.remedy.empty()) split.remedy = "fused=True and " + fused.remedy;
    if (std::ranges::count_if(fused.groups, has_torch) == 1) split.remedy = "fused=True";
  }
}

}  // namespace

std::string cause_of_rounding(const std::vector<Member>& members) {
  std::set<std::string> causes;
  for (const Member& member : members) {
    const Judgement& own = member.outcome->judgement;
    // Why one kernel rounds is not why two differ. Where that can be measured, it must be.
    if (has_fingerprint(own.measured)) continue;
    if (own.verdict == Verdict::rounding && !own.cause.empty()) causes.insert(own.cause);
  }
  if (causes.size() == 1) return *causes.begin();
  const std::string& operation = members.front().record->operation;
  return std::ranges::find(kMathLibrary, operation) != kMathLibrary.end() ? "math-library" : "";
}

Comparison compare(const Report& report, const CompareOptions& options) {
  const KnownFindings none;
  const FactorTable factors(report);
  const Remedies remedies(report);
  const std::size_t runs = suite_run_count(report);
  Comparison comparison;
  std::set<std::string_view> redefined;
  for_each_lineup(report, options.library, [&](const Lineup& lineup) {
    if ((runs == 1 ? lineup.members.size() : lineup.runs) > 1) {
      Split& split = comparison.cases.emplace_back(
          split_of(lineup, options.known != nullptr ? *options.known : none, factors));
      if (split.groups.size() > 1 && !inputs_differ(lineup.speakers)) {
        split.remedy = remedies.for_members(lineup.speakers);
      }
      if (lineup.runs < runs) ++comparison.not_everywhere;
    } else if (lineup.redefined) {
      redefined.insert(lineup.members.front().record->id);
    } else {
      ++comparison.alone;
    }
  });
  add_fused_remedies(comparison.cases);
  for (const Split& split : comparison.cases) redefined.erase(split.record->id);
  comparison.redefined = redefined.size();
  return comparison;
}

}  // namespace samebits
