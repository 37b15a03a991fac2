#include "verdict/result.h"

#include "verdict/hardware/recognition.h"
#include "verdict/narrowing.h"

namespace samebits {

Assessment assess_result(Expectation& expectation, const Tensors& outputs, const Traits& traits) {
  Assessment assessment = expectation.judge(outputs, traits);
  Judgement& judgement = assessment.judgement;
  if (judgement.verdict < Verdict::precision || judgement.cause == "drift") {
    if (std::optional<Judgement> hidden = hidden_narrowing(expectation, outputs)) {
      hidden->worst = judgement.worst;
      judgement = std::move(*hidden);
    }
  }
  recognise_matrix_unit(expectation.call(), outputs, {&judgement, 1});
  return assessment;
}

}  // namespace samebits
