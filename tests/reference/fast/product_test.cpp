#include "reference/fast/product.h"

#include <gmock/gmock.h>

#include <cmath>

#include "core/error.h"
#include "reference/fast/wide_product.h"
#include "tests/reference/fast/support.h"

namespace samebits {
namespace {

// Around the edges of tiles (6 rows, up to 16 columns) and of blocks (12 x 128 x 512).
const std::vector<MatrixShape> kShapes{
    {0, 3, 2},   {2, 3, 0},   {2, 0, 3},    {1, 1, 1},   {1, 2, 1},   {6, 5, 16},  {5, 7, 15},
    {7, 31, 17}, {2, 128, 3}, {7, 129, 17}, {97, 3, 18}, {7, 2, 529}, {1, 4099, 1}};

struct Problem {
  MatrixShape shape;
  std::vector<float> a;
  std::vector<float> b;

  [[nodiscard]] ProductEnclosure enclose() const {
    return enclose_product(a, b, shape.rows, shape.depth, shape.columns);
  }
  [[nodiscard]] double left(std::size_t i, std::size_t k) const { return a[(i * shape.depth) + k]; }
  [[nodiscard]] double right(std::size_t k, std::size_t j) const {
    return b[(k * shape.columns) + j];
  }
  [[nodiscard]] double distance(std::size_t i, std::size_t j, double from) const {
    TrueSum difference;
    for (std::size_t k = 0; k < shape.depth; ++k) difference.add(left(i, k) * right(k, j));
    difference.add(-from);
    return std::abs(difference.outwards());
  }
};

Problem draw(const MatrixShape& shape, Data data, Random& random) {
  return {.shape = shape,
          .a = floats(data, shape.rows, shape.depth, random),
          .b = floats(data, 1, shape.depth * shape.columns, random)};
}

void expect_element(const Problem& problem, const ProductEnclosure& product, std::size_t i,
                    std::size_t j) {
  double plain = 0;
  double row_squares = 0;
  double column_squares = 0;
  for (std::size_t k = 0; k < problem.shape.depth; ++k) {
    plain += problem.left(i, k) * problem.right(k, j);
    row_squares += problem.left(i, k) * problem.left(i, k);
    column_squares += problem.right(k, j) * problem.right(k, j);
  }
  const double centre = product.centre.at((i * problem.shape.columns) + j);
  const double radius = product.radius(i, j);
  ASSERT_TRUE(centre == plain || (std::isnan(centre) && std::isnan(plain))) << i << "," << j;
  ASSERT_EQ(std::isfinite(radius), std::isfinite(row_squares + column_squares)) << i << "," << j;
  if (!std::isfinite(radius)) return;
  ASSERT_LE(problem.distance(i, j, centre), radius) << i << "," << j;
  const double norms = std::sqrt(row_squares) * std::sqrt(column_squares);
  ASSERT_LE(radius, 1.001 * static_cast<double>(problem.shape.depth) * 0x1p-53 * norms);
}

void expect_tight_enclosure(const Problem& problem) {
  const auto [rows, depth, columns] = problem.shape;
  SCOPED_TRACE(testing::Message() << rows << "x" << depth << "x" << columns);
  const ProductEnclosure product = problem.enclose();
  ASSERT_EQ(product.centre.size(), rows * columns);
  for (std::size_t i = 0; i < rows * columns && !testing::Test::HasFailure(); ++i) {
    expect_element(problem, product, i / columns, i % columns);
  }
}

class Product : public OnEveryTarget {};
INSTANTIATE_TEST_SUITE_P(Target, Product, Product::targets(), Product::name);

TEST_P(Product, EnclosesMpfrTightlyWithThePlainLoopsBits) {
  Random random("product");
  for (const Data data :
       {Data::ordinary, Data::cancelling, Data::wide, Data::subnormal, Data::nonfinite}) {
    SCOPED_TRACE(name_of(data));
    for (const MatrixShape& shape : kShapes) expect_tight_enclosure(draw(shape, data, random));
  }
}

TEST_P(Product, SpansSeveralBlocksInEveryDirection) {
  Random random("blocks");
  const Problem problem = draw({.rows = 103, .depth = 261, .columns = 531}, Data::wide, random);
  const ProductEnclosure product = problem.enclose();
  for (std::size_t j = 0; j < problem.shape.columns; ++j) {
    expect_element(problem, product, j % problem.shape.rows, j);
  }
}

// After a leading 1, each term 2^-54 (1 + 13/32)^2 = 0.989 u is lost whole.
TEST_P(Product, RadiusIsNearlyReached) {
  std::vector<float> values(1000, 0x1.68p-27F);
  values[0] = 1;
  const Problem problem{.shape = {1, values.size(), 1}, .a = values, .b = values};
  const ProductEnclosure product = problem.enclose();
  const double error = problem.distance(0, 0, product.centre[0]);
  EXPECT_LE(error, product.radius(0, 0));
  EXPECT_GT(error, 0.98 * product.radius(0, 0));
}

TEST_P(Product, ReachesBothEndsOfTheRange) {
  for (const float value : {0x1.fffffep127F, 0x1p-149F, 0.0F}) {
    const std::vector<float> values(600, value);
    expect_tight_enclosure({.shape = {2, 300, 2}, .a = values, .b = values});
  }
}

TEST(MatrixShapes, MustMatchTheValues) {
  const std::vector<float> six(6);
  EXPECT_THAT([&] { enclose_product(six, six, 2, 3, 3); },
              testing::ThrowsMessage<Error>("a 3x3 matrix cannot have 6 values"));
  EXPECT_THROW(enclose_product(six, six, 3, 3, 2), Error);
}

}  // namespace
}  // namespace samebits
