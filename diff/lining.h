// Finds where in one run the other begins.
#pragma once

#include "diff/part_comparison.h"

namespace samebits::diff {

struct Lining {
  std::optional<std::size_t> resumed;  // the side that starts midway, if one does
  std::int64_t skipped = 0;            // the other's steps before that
  std::string evidence;                // "its parameters"
};

Lining line_up(const Both<Side>& sides);

}  // namespace samebits::diff
