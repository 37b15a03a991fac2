#include "verdict/hearing.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/hash.h"
#include "verdict/hunt.h"

namespace samebits {
namespace {

// A narrow accumulator fails most probes, and every hunt through them comes back empty.
constexpr int kMostNarrowHunts = 3;
constexpr std::size_t kMostTermsHuntedAgain = std::size_t{1} << 15;

bool alike(const Judgement& a, const Judgement& b) {
  return a.verdict == b.verdict && a.cause == b.cause && a.operand_bits == b.operand_bits;
}

bool says_something(const Judgement& judgement) {
  return judgement.verdict >= Verdict::precision || !judgement.cause.empty();
}

}  // namespace

Hearing::Hearing(const Call& call, const Kernel& kernel, Effort effort)
    : call_(call), kernel_(kernel), effort_(effort), traits_(measured_traits(call, kernel)) {}

void Hearing::put_call(Expectation& expectation, int runs) {
  std::set<std::uint64_t> seen;
  for (int run = 0; run < runs; ++run) {
    const Tensors outputs = kernel_(call_);
    if (run == 0) own_.outputs = outputs;
    if (!seen.insert(Hash().add(outputs).value()).second) continue;
    const Assessment assessment = expectation.judge(outputs, traits_);
    own_.errors.include(assessment.errors);
    own_.judgements.push_back(assessment.judgement);
    note({call_, outputs, assessment.judgement});
  }
  own_.repeatable = seen.size() <= 1;
}

void Hearing::put_probe(const Probe& probe, Expectation& expectation) {
  Counterexample answer{probe.call, kernel_(probe.call)};
  Judgement& judgement = answer.judgement = expectation.judge(answer.outputs, traits_).judgement;
  if (judgement.verdict >= Verdict::precision && ignores_change(probe, answer.outputs)) return;
  if (probe.one_rounding && judgement.verdict == Verdict::rounding) {
    judgement.verdict = Verdict::precision;
    judgement.cause = "rounding-mode";
    judgement.detail = "a sum of two terms is not rounded to nearest";
    judgement.worst->float64 = judgement.worst->truth;
    judgement.worst->allowance =
        std::abs(expectation.truths()[judgement.worst->index].rounded - judgement.worst->truth);
  }
  vouched_ |= judgement.verdict <= Verdict::rounding && expectation.can_fail();
  if (is_worth_a_hunt(probe, judgement)) {
    if (auto bug = hunt(probe, expectation, answer, kernel_, traits_)) answer = std::move(*bug);
  }
  if (!says_something(judgement)) return;
  judgement.detail = fmt::format("on a probe ({}): {}", probe.name, judgement.detail);
  if (std::ranges::none_of(from_probes_, [&](const auto& old) { return alike(old, judgement); })) {
    from_probes_.push_back(judgement);
  }
  note(std::move(answer));
}

bool Hearing::is_worth_a_hunt(const Probe& probe, const Judgement& judgement) {
  const bool thorough = effort_ == Effort::thorough;
  if (!probe.part) return false;
  if (judgement.cause != "narrow-accumulator") {
    return thorough && probe.dense && judgement.verdict > Verdict::exact &&
           judgement.verdict < Verdict::bug;
  }
  // In the suites, only a probe that narrow sums seldom fail is worth the calls.
  if (!probe.dense && !thorough) return false;
  const bool is_long = probe.call.inputs.begin()->second.size() > kMostTermsHuntedAgain;
  return narrow_hunts_++ < (is_long ? 1 : kMostNarrowHunts);
}

// Such a kernel is right for the call that it was written for.
bool Hearing::ignores_change(const Probe& probe, const Tensors& outputs) const {
  if (probe.changed_attribute.empty()) return false;
  Call unchanged = probe.call;
  unchanged.attributes = call_.attributes;
  return Expectation(unchanged, Expectation::Role::probe).admits(outputs, {});
}

void Hearing::note(Counterexample finding) {
  const auto same = [&](const Counterexample& old) {
    return alike(old.judgement, finding.judgement);
  };
  if (finding.judgement.verdict >= Verdict::precision && std::ranges::none_of(findings_, same)) {
    findings_.push_back(std::move(finding));
  }
}

bool Hearing::found_bug() const {
  return std::ranges::any_of(
      findings_, [](const Counterexample& one) { return one.judgement.verdict == Verdict::bug; });
}

TrialResult Hearing::result() const {
  TrialResult result = own_;
  for (Judgement& judgement : result.judgements) {
    if (vouched_) vouch_for(judgement);
  }
  result.judgements.insert(result.judgements.end(), from_probes_.begin(), from_probes_.end());
  keep_root_causes(result.judgements);
  return result;
}

void vouch_for(Judgement& judgement) {
  if (judgement.verdict != Verdict::unproven) return;
  judgement.verdict = Verdict::rounding;
  judgement.detail = "too long for the bound alone, but within the drift limit and right on probes";
}

void keep_root_causes(std::vector<Judgement>& judgements) {
  // Lesser arithmetic is no excuse for a kernel that also fails where that arithmetic is exact.
  if (std::ranges::count(judgements, Verdict::bug, &Judgement::verdict) > 0) {
    std::erase_if(judgements, [](const Judgement& one) { return one.verdict != Verdict::bug; });
  }
  const auto explains = [&](std::string_view cause,
                            std::initializer_list<std::string_view> others) {
    if (std::ranges::count(judgements, cause, &Judgement::cause) == 0) return;
    std::erase_if(judgements,
                  [&](const Judgement& one) { return std::ranges::count(others, one.cause) > 0; });
  };
  // A narrow sum also cuts the low bits of an operand.
  explains("narrow-accumulator", {"tf32", "drift"});
  explains("rounding-mode", {"drift"});
  // TF32 runs on matrix units, whose cuts all lean one way.
  explains("tf32", {"drift"});
}

}  // namespace samebits
