#pragma once

#include "trace/examination.h"

namespace samebits {

// By the operator's rule, or else by an estimate.
Examination examine(const OperatorCall& call, const Results& results,
                    const Circumstances& circumstances);

}  // namespace samebits
