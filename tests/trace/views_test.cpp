#include "core/views.h"

#include <gtest/gtest.h>

#include <numeric>

namespace samebits {
namespace {

Tensor counting(const Shape& shape) {
  std::vector<double> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0);
  return Tensor::of(Format::float32, shape, values);
}

TEST(Views, ReshapingKeepsTheLogicalOrderAndCopiesOnlyIfItMust) {
  const Tensor image = permuted(counting({2, 3, 4, 5}), {0, 3, 1, 2});
  for (const auto& [shape, is_view] : std::vector<std::pair<Shape, bool>>{
           {{2, 5, 12}, true}, {{2, 1, 5, 6, 2}, true}, {{10, 12}, false}, {{120}, false}}) {
    const Tensor other = reshaped(image, shape);
    EXPECT_EQ(other.shape(), shape);
    EXPECT_EQ(other.values(), image.values());
    EXPECT_EQ(other.data() == image.data(), is_view) << shape_text(shape);
  }
}

}  // namespace
}  // namespace samebits
