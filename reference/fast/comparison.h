// The inner loop of reference/screen.h.
#pragma once

#include <cstddef>

#include "core/format.h"

namespace samebits {

inline constexpr std::size_t kComparedAtOnce = 256;

struct BlockComparison {
  // Each element is its value correctly rounded, or is less than its limit and half a step from it.
  // A negative limit, a NaN or an overflow makes this false, and the rest meaningless.
  bool clear = true;
  bool exact = true;     // each is correctly rounded, and its limit is zero
  bool telling = false;  // some value is over twice its limit
  double error = 0;
  double error_ulps = 0;
  double share = 0;  // of its limit, that an error exceeds half a step by
  double error_squares = 0;
  double value_squares = 0;
};

// `count` is a multiple of 8.
BlockComparison compare(const double* got, const double* values, const double* limits,
                        std::size_t count, const Grid& grid);

}  // namespace samebits
