#include "verdict/judge.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "verdict/hardware/recognition.h"
#include "verdict/narrowing.h"
#include "verdict/replay/explain.h"
#include "verdict/requested.h"
#include "verdict/result.h"
#include "verdict/shrink.h"

namespace samebits {
namespace {

// Where one term, or one in the count, still weighs much: less than a vector, whole vectors, and
// then vectors and blocks with a tail.
constexpr std::array<std::size_t, 4> kShortLengths{3, 16, 67, 1031};
// Beyond its least, in the directions that are not summed.
constexpr std::size_t kShortBreadth = 2;

// Nothing if the call's sums are no longer than that.
std::optional<Call> shortened(Call call, std::size_t length) {
  std::vector<Axis> axes = rule_for(call.operation).axes(call);
  std::ranges::partition(axes, [](const Axis& axis) { return !axis.summed; });
  // The longest summed direction goes last, and keeps the length.
  const auto summed = std::ranges::find_if(axes, &Axis::summed);
  if (summed == axes.end()) return std::nullopt;
  std::iter_swap(axes.end() - 1,
                 std::ranges::max_element(summed, axes.end(), {},
                                          [&](const Axis& axis) { return axis.extent(call); }));
  std::size_t terms = 1;
  for (auto axis = summed; axis != axes.end(); ++axis) terms *= axis->extent(call);
  if (terms <= length) return std::nullopt;
  for (const Axis& axis : axes) {
    const std::size_t most =
        &axis == &axes.back() ? length : axis.least + (axis.summed ? 0 : kShortBreadth);
    call = axis.cut(call, 0, std::min(axis.extent(call), most));
  }
  return call;
}

void put_probes(const Call& call, Hearing& hearing) {
  rule_for(call.operation).probes(call, Effort::thorough, [&](const Probe& probe) {
    if (hearing.found_bug()) return;
    try {
      Expectation expectation(probe.call, Expectation::Role::probe);
      hearing.put_probe(probe, expectation);
    } catch (const Unsupported&) {
      return;  // the kernel does not take this probe, and the others still count
    }
  });
}

// What the kernel gets wrong at short lengths, shortest first.
std::vector<Counterexample> short_findings(const Call& call, const Kernel& kernel, Hearing& own) {
  std::vector<Counterexample> findings;
  for (const std::size_t length : kShortLengths) {
    const std::optional<Call> shorter = shortened(call, length);
    if (!shorter) break;
    Hearing hearing(*shorter, at_other_shapes(kernel), Effort::thorough);
    try {
      Expectation expectation(*shorter, Expectation::Role::probe);
      hearing.put_call(expectation, 1);
    } catch (const Unsupported&) {
      continue;
    }
    put_probes(*shorter, hearing);
    if (hearing.is_vouched_for()) own.vouch();
    for (Counterexample finding : hearing.findings()) {
      finding.judgement.detail =
          fmt::format("at a length of {}, {}", length, finding.judgement.detail);
      findings.push_back(std::move(finding));
    }
    if (hearing.found_bug()) break;
  }
  return findings;
}

bool is_bug(const Counterexample& finding) { return finding.judgement.verdict == Verdict::bug; }

// The first of the gravest, but one that names a cause before one that does not.
Judgement gravest(std::vector<Judgement> judgements, const Call& call,
                  const JudgeOptions& options) {
  keep_root_causes(judgements);
  for (Judgement& judgement : judgements) {
    judgement.requested_by = requested_by(judgement, call, options.backend);
  }
  return std::ranges::max(judgements, {}, [&](const Judgement& judgement) {
    const bool accepted = std::ranges::count(options.accepted, judgement.cause) > 0;
    return std::pair{gravity(judgement.verdict, judgement.requested() || accepted),
                     !judgement.cause.empty()};
  });
}

bool is_loose(const Expectation& expectation, const Element& worst) {
  return std::ranges::all_of(expectation.truths(), [&](const Truth& truth) {
    return std::abs(truth.value) < 16 * worst.allowance;
  });
}

}  // namespace

Appraisal judge_kernel(const Call& call, const Kernel& kernel, const JudgeOptions& options) {
  Hearing hearing(call, kernel, Effort::thorough);
  {
    Expectation expectation(call);
    hearing.put_call(expectation, 2);
  }
  std::vector<Counterexample> findings;
  if (options.other_shapes) findings = short_findings(call, kernel, hearing);
  if (std::ranges::none_of(findings, is_bug)) put_probes(call, hearing);

  TrialResult result = hearing.result();
  for (const Counterexample& finding : findings) result.judgements.push_back(finding.judgement);
  if (result.repeatable) recognise_matrix_unit(call, result.outputs, result.judgements, kernel);
  Appraisal appraisal{gravest(std::move(result.judgements), call, options), result.errors,
                      result.repeatable};
  const Judgement& judgement = appraisal.judgement;
  appraisal.bug_at_own_shape = hearing.found_bug();
  std::ranges::copy(hearing.findings(), std::back_inserter(findings));
  const auto witness = std::ranges::find_if(findings, [&](const Counterexample& finding) {
    return finding.judgement.verdict == judgement.verdict &&
           finding.judgement.cause == judgement.cause;
  });
  // Drift comes with length, so it has no small example.
  if (witness != findings.end() && judgement.cause != "drift") {
    appraisal.smallest = shrunk(*witness, kernel, options.other_shapes);
  }
  if (result.repeatable)
    explain(appraisal.judgement, {call, result.outputs}, kernel, options.backend);
  return appraisal;
}

Appraisal judge_result(const Call& call, const Tensors& outputs, const JudgeOptions& options) {
  Expectation expectation(call);
  auto [judgement, errors] = assess_result(
      expectation, outputs,
      traits_of_result(expectation, outputs, permitted_operands(call, options.backend)));
  if (judgement.verdict == Verdict::rounding && judgement.detail.empty() &&
      is_loose(expectation, *judgement.worst)) {
    judgement.detail =
        "the sum is so long that its allowance is a large share of the result; probes of the "
        "kernel would say more";
  }
  judgement.requested_by = requested_by(judgement, call, options.backend);
  return {judgement, errors};
}

}  // namespace samebits
