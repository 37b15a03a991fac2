// The kernels that stand in for PyTorch's.
#pragma once

#include "kernels/torch/portable/routes.h"

namespace samebits::binding {

// `before_each` runs at the start of every call.
c10::KernelFunction standin_for(const operators::Plan& plan, void (*before_each)());
c10::KernelFunction standin_for(const Route& route);

}  // namespace samebits::binding
