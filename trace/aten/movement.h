#pragma once

#include "core/operator_call.h"

namespace samebits::aten {

// It only moves, casts or fills in data, and so is not counted as arithmetic.
bool only_moves_data(const Operator& op);

}  // namespace samebits::aten
