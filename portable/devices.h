// Runs one call of an operator with what PyTorch lends, on the CPU or a GPU.
#pragma once

#include "kernels/operators/abi.h"

namespace samebits::portable {

// Throws nothing: the reply says what went wrong.
void serve(const operators::Request& request, const operators::Services& services,
           operators::Reply& reply);

}  // namespace samebits::portable
