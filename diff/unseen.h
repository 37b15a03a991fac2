// Values that no seen call wrote. After rounding, no hash tells whether those are right.
#pragma once

#include "diff/alignment.h"
#include "diff/ledger.h"

namespace samebits::diff {

inline constexpr const char* kLookForUnseen =
    "Look for what writes values unseen: a compiled graph, a custom kernel, NumPy or another "
    "process. Record without it, if you can.";

// Of an input that differs. It is `unproven` if one side alone trains on such values, else unread.
void check_unseen_input(Ledger& ledger, const Steps& steps, const Calls& calls,
                        const Both<const TensorPrint*>& inputs);
void check_unseen_gradients(Ledger& ledger, const Steps& steps);

}  // namespace samebits::diff
