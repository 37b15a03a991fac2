#include "diff/rounding.h"

namespace samebits::diff {

void explain_rounding(const Both<MadeCall>& /*calls*/, Difference& difference) {
  difference.detail = "The inputs are equal, and both results are legal roundings.";
}

}  // namespace samebits::diff
