#include "trace/estimate/estimate.h"

namespace samebits {

Examination estimate(const OperatorCall& /*call*/, const Results& /*results*/,
                     const Circumstances& /*circumstances*/) {
  return {.judgement = {.verdict = Verdict::unproven, .detail = "there is no rule for it"},
          .basis = Basis::none};
}

}  // namespace samebits
