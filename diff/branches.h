// Once the weights have drifted, a program that branches on values may take another way, as when it
// clips only a large gradient. This tells that from a changed program, which keeps differing.
#pragma once

#include <unordered_set>

#include "diff/readings.h"

namespace samebits::diff {

class Branches {
 public:
  // Of a call that the blamed side alone trains through, in runs that have drifted apart. Gives the
  // difference as it first showed, once it is a changed program. For one call of a step.
  std::optional<Difference> confirmed(const Steps& steps, const CallPrint& call, Difference seen);
  void end_step(const Steps& steps);

 private:
  Both<std::unordered_set<std::uint64_t>> made_;
  // The call that was last asked about, and for how many steps in a row.
  std::uint64_t latest_ = 0;
  int streak_ = 0;
  Difference first_;
  bool was_asked_ = false;
};

}  // namespace samebits::diff
