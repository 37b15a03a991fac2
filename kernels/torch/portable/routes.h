// The operators for which PyTorch picks a path by device, size or release. Each gets one here.
#pragma once

#include <span>

#include "kernels/torch/portable/calls.h"

namespace samebits::binding {

struct Route {
  const char* name;
  const char* overload;
  // Replaces the arguments by the results, through other operators. If it returns false, it may
  // have changed arguments, and PyTorch's own kernel goes on.
  bool (*take)(Stack& stack);
};

std::span<const Route> routes();

}  // namespace samebits::binding
