// Which operators an audit judges, and which it looks through.
#pragma once

#include "core/hook_abi.h"
#include "core/operator_call.h"

namespace samebits {

Handling handling_of(const Operator& op);

}  // namespace samebits
