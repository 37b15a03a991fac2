// Judges an operator that has no rule, by rerunning it. docs/rules.md says how.
#pragma once

#include "trace/examination.h"

namespace samebits {

// The evidence is `estimate`. The basis is `none` if no rerun could be compared.
Examination estimate(const OperatorCall& call, const Results& results,
                     const Circumstances& circumstances);

}  // namespace samebits
