// Which calls of two steps correspond.
#pragma once

#include "diff/readings.h"

namespace samebits::diff {

using Calls = Both<const CallPrint*>;

// Some calls of each side that have no counterpart, then two that correspond.
struct Stretch {
  Both<std::span<const CallPrint>> unmatched;
  Calls matched{};  // null in the last one
};

// In order, and every call once. Where there is a choice the later calls are matched, since what
// one side does besides, such as evaluating or setting up, comes before its training.
std::vector<Stretch> align(const Steps& steps);

}  // namespace samebits::diff
