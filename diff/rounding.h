// Why two sound calls gave different bits for equal inputs, and how to make them agree.
#pragma once

#include "diff/difference.h"
#include "record/part.h"
#include "record/step.h"

namespace samebits::diff {

struct MadeCall {
  const record::Heading* heading;
  const record::Step* step;
  const record::CallPrint* call;
};

// Fills in the cause where one was measured, and the detail, remedy and figures. The calls may be
// of different kernels for one job.
void explain_rounding(const Both<MadeCall>& calls, Difference& difference);

}  // namespace samebits::diff
