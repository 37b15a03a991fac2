// Where a result stands on the chart of error against allowance.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "verdict/verdict.h"

namespace samebits {

struct ShareBin {
  std::string label;            // if it is not part of the logarithmic scale
  std::optional<int> exponent;  // if it ends at a power of ten
};

// From left to right: no error, less than the scale holds, the scale, more, infinite, and last
// those results for which there is no such share.
const std::vector<ShareBin>& share_bins();

// A position among those. An error that equals its allowance falls in the bin that ends at 1.
std::size_t share_bin_of(const std::optional<Element>& worst);

}  // namespace samebits
