#pragma once

#include "core/operator_call.h"

namespace samebits::hook {

// Runs the operator on copies, below autograd and autocast, with no warning and no trace in a
// profile. Arguments that the call leaves out take their defaults. Throws what the operator throws.
Results run_operator(const OperatorCall& call);

// To be called before the program calls a random operator. One that takes no generator can be rerun
// only on the default one, which is then put back as it was; that is done only while a single
// thread draws.
void note_draw();

}  // namespace samebits::hook
