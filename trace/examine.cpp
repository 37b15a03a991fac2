#include "trace/examine.h"

#include "core/error.h"
#include "trace/aten/bindings.h"
#include "trace/estimate/estimate.h"
#include "verdict/judge.h"

namespace samebits {
namespace {

Examination by_rule(const aten::Binder& binder) {
  Examination found;
  const auto keep = [&](Judgement judgement) {
    if (judgement.gravity() >= found.judgement.gravity()) found.judgement = std::move(judgement);
  };
  for (const Judgement& judgement : binder.conclusions) keep(judgement);
  for (const aten::Check& check : binder.checks) {
    const Appraisal appraisal = judge_result(check.call, check.outputs);
    found.errors.include(appraisal.errors);
    keep(appraisal.judgement);
  }
  return found;
}

Examination by_rule_or_estimate(const OperatorCall& call, const Results& results,
                                const Circumstances& circumstances) {
  try {
    if (const aten::Bind* bind = aten::binding_for(call.op)) {
      aten::Binder binder(call, results);
      (*bind)(binder);
      return by_rule(binder);
    }
  } catch (const Unsupported&) {
    return estimate(call, results, circumstances);
  }
  return estimate(call, results, circumstances);
}

}  // namespace

Examination examine(const OperatorCall& call, const Results& results,
                    const Circumstances& circumstances) {
  Examination found;
  try {
    found = by_rule_or_estimate(call, results, circumstances);
  } catch (const std::exception& error) {
    found = {.judgement = {.verdict = Verdict::unproven, .detail = error.what()},
             .basis = Basis::none};
  }
  found.judgement.operation = call.op.name;
  return found;
}

}  // namespace samebits
