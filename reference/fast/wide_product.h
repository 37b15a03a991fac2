#pragma once

#include <cstddef>

namespace samebits {

struct MatrixShape {
  std::size_t rows;
  std::size_t depth;
  std::size_t columns;
};

// c += a b in float64, all three row-major. Each element takes its terms in order of depth, and a
// product of two floats is exact in a double, fused or not. So every instruction set gives the
// bits of the plain triple loop.
void add_wide_product(const float* a, const float* b, double* c, const MatrixShape& shape);
// These products are rounded or fused, as the instruction set has it.
void add_wide_product(const double* a, const double* b, double* c, const MatrixShape& shape);

}  // namespace samebits
