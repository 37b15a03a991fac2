#include "diff/random_layout.h"

namespace samebits::diff {

bool explain_layout(const Both<MadeCall>& calls, Difference& difference) {
  if (calls[0].call->device.starts_with("cuda") == calls[1].call->device.starts_with("cuda")) {
    return false;
  }
  difference.verdict = Verdict::state;
  difference.cause = "rng-layout";
  return true;
}

}  // namespace samebits::diff
