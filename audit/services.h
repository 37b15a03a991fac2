// What the hook does for an examination.
#pragma once

#include "core/hook_abi.h"
#include "trace/examination.h"

namespace samebits::audit {

// Where the call computes: "cpu", "cuda:0".
std::string device_of(const OperatorCall& call);

// The call must outlive what is returned.
Circumstances circumstances_of(const OperatorCall& call, const HookServices& services);

}  // namespace samebits::audit
