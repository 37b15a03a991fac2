#include "record/calls/judging.h"

#include "audit/services.h"
#include "core/error.h"
#include "trace/causes/survey.h"
#include "trace/examine.h"

namespace samebits::record {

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
  // An allowance is in proportion to the value, and an error may be too.
  if (judgement.worst && !options.keep_values) {
    judgement.worst = {.output = judgement.worst->output, .index = judgement.worst->index};
  }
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
