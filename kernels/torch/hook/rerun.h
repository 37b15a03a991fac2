#pragma once

#include "core/operator_call.h"

namespace samebits::hook {

// Runs the operator on copies, below autograd and autocast. Arguments that the call leaves out take
// their defaults. Throws what the operator throws.
Results run_operator(const OperatorCall& call);

}  // namespace samebits::hook
