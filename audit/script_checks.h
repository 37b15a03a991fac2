// The end of a reproducer: how it tells from `results` whether the fault is still there.
#pragma once

#include "audit/script.h"

namespace samebits::audit {

// Adds to `tensors` what the check needs.
std::string check_of(const Fault& fault, Tensors& tensors);

}  // namespace samebits::audit
