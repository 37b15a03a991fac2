// Judges an operator that has no rule.
#pragma once

#include "trace/examination.h"

namespace samebits {

Examination estimate(const OperatorCall& call, const Results& results,
                     const Circumstances& circumstances);

}  // namespace samebits
