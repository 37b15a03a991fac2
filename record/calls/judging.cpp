#include "record/calls/judging.h"

#include "audit/services.h"
#include "core/error.h"
#include "trace/causes/survey.h"
#include "trace/examine.h"

namespace samebits::record {
namespace {

double coarse(double number) {
  int exponent = 0;
  const double fraction = std::frexp(number, &exponent);
  return std::ldexp(std::round(fraction * 256) / 256, exponent);
}

// An error or an allowance gives a value away, so only a fault keeps them, to 8 bits.
void remove_values(Judgement& judgement) {
  if (!judgement.worst) return;
  const Element worst = *judgement.worst;
  judgement.worst = {.output = worst.output, .index = worst.index};
  if (judgement.verdict < Verdict::precision) return;
  judgement.worst->error = coarse(worst.error);
  judgement.worst->allowance = coarse(worst.allowance);
}

}  // namespace

std::optional<Judgement> judgement_of(std::uint64_t signature, const OperatorCall& call,
                                      const Results& results, const HookServices& services,
                                      audit::Schedule::Turn turn, const Options& options) {
  Circumstances circumstances = audit::circumstances_of(call, services);
  circumstances.first = turn.thorough;
  circumstances.turn = turn.number;
  Examination found = examine(call, results, circumstances);
  Judgement& judgement = found.judgement;
  if (judgement.verdict == Verdict::exact && found.judged_elements == 0 && found.elements > 0) {
    return std::nullopt;
  }
  // Whoever asks for a step to be judged wants its causes too, whatever the probes cost.
  circumstances.first = turn.thorough || (turn.number == 0 && !options.judged_steps.empty());
  thread_local causes::Survey survey;
  survey.measure(signature, call, results, circumstances, judgement);
  if (!options.keep_values) remove_values(judgement);
  return std::move(judgement);
}

Description description_of(const std::string& device, const HookServices& services) {
  const OperatorCall factory{.arguments = {{"device", device}}};
  try {
    return audit::circumstances_of(factory, services).description();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace samebits::record
