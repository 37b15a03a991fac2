// A checkpoint that is resumed at another batch size. Such runs line up by samples, not steps.
#pragma once

#include "diff/seam.h"

namespace samebits::diff {

// Enters the schedule if it did not follow the samples, and then the data.
void compare_batch_move(Ledger& ledger, const Seam& seam);

}  // namespace samebits::diff
