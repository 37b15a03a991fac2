#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "core/glob.h"
#include "core/hash.h"
#include "core/inputs.h"

namespace samebits {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double decoded(Format format, unsigned bits) {
  const auto narrow = static_cast<std::uint16_t>(bits);
  return load(format, reinterpret_cast<const std::byte*>(&narrow));
}

unsigned encoded(Format format, double value) {
  std::uint16_t bits = 0;
  store(format, value, reinterpret_cast<std::byte*>(&bits));
  return bits;
}

TEST(Format, Every16BitValueRoundTripsAndEveryTieGoesToEven) {
  for (const Format format : {Format::float16, Format::bfloat16}) {
    for (unsigned bits = 0; std::isfinite(decoded(format, bits + 1)); ++bits) {
      const double value = decoded(format, bits);
      const double tie = (value + decoded(format, bits + 1)) / 2;
      ASSERT_EQ(encoded(format, -value), bits | 0x8000);
      ASSERT_EQ(encoded(format, tie), bits + (bits & 1));
      ASSERT_EQ(encoded(format, std::nextafter(tie, 0)), bits);
      ASSERT_EQ(encoded(format, std::nextafter(tie, kInfinity)), bits + 1);
    }
  }
}

TEST(Format, KnowsItsEdges) {
  EXPECT_EQ(decoded(Format::float16, 0x3c00), 1);
  EXPECT_EQ(kFloat16.round(65519.9), 65504);
  EXPECT_EQ(kFloat16.round(-65520), -kInfinity);
  EXPECT_EQ(kFloat32.largest(), std::numeric_limits<float>::max());
  EXPECT_EQ(kFloat64.ulp(0), std::numeric_limits<double>::denorm_min());
  EXPECT_EQ(kBfloat16.ulp(-3), 0x1p-6);
}

TEST(Format, RoundsToFloat32AsTheProcessorDoes) {
  Random random("round");
  for (int exponent = -160; exponent < 127; ++exponent) {
    const double x = std::ldexp(random.bell(), exponent);
    ASSERT_EQ(kFloat32.round(x), static_cast<float>(x)) << x;
  }
}

TEST(Tensor, LayoutsKeepValuesAndHash) {
  Random random("layouts");
  const std::vector<double> values = make_values(Data::ordinary, Format::float32, 6, 5, random);
  const Tensor dense = Tensor::of(Format::float32, {2, 3, 5}, values);
  for (const Layout layout : {Layout::transposed, Layout::sliced, Layout::misaligned}) {
    const Tensor other = laid_out(dense, layout);
    EXPECT_TRUE(other.strides() != dense.strides() || other.offset() == 1);
    EXPECT_EQ(other.values(), values);
    EXPECT_EQ(Hash().add(other).value(), Hash().add(dense).value());
  }
  EXPECT_TRUE(std::isnan(laid_out(dense, Layout::sliced).data_as<float>()[1]));
  EXPECT_THROW((void)dense.view({31}, {1}, 0), Error);
}

TEST(Tensor, LimitsTheExtentsOfAnEmptyOneWhereverItsZeroStands) {
  const std::int64_t huge = std::int64_t{1} << 40;
  EXPECT_EQ(element_count({0, huge}), 0U);
  EXPECT_THROW((void)element_count({0, huge, huge}), Error);
  EXPECT_THROW((void)element_count({huge, 0, huge}), Error);
}

TEST(Hash, SeesOrderAndSignsButNotNanPayloads) {
  const auto hash = [](double a, double b) {
    return Hash().add(Tensor::of(Format::float32, {2}, std::vector{a, b})).value();
  };
  EXPECT_NE(hash(1, 2), hash(2, 1));
  EXPECT_NE(hash(1, 0.0), hash(1, -0.0));
  EXPECT_EQ(hash(1, std::nan("")), hash(1, -std::nan("")));
  EXPECT_NE(hash(1, std::nan("")), hash(1, kInfinity));
}

TEST(Inputs, EachKindHasItsCharacter) {
  for (const Format format : kFloatFormats) {
    Random random("kinds");
    const auto count = [&](Data data, auto holds) {
      return std::ranges::count_if(make_values(data, format, 5, 200, random), holds);
    };
    const double normal = grid_of(format).least_normal();
    EXPECT_GT(count(Data::subnormal, [&](double x) { return x != 0 && std::abs(x) < normal; }),
              700);
    EXPECT_EQ(count(Data::nonfinite, [](double x) { return std::isnan(x); }), 1);
    EXPECT_EQ(count(Data::nonfinite, [](double x) { return std::isinf(x); }), 4);
    EXPECT_EQ(count(Data::cancelling, [](double x) { return x > 8; }), 5 * 67);
    EXPECT_GT(count(Data::wide, [](double x) { return std::abs(x) < 0x1p-10; }), 100);
  }
}

TEST(Glob, OnlyTheStarIsSpecial) {
  EXPECT_TRUE(matches_glob("sum/*/t*", "sum/a/b/t1"));
  EXPECT_TRUE(matches_glob("*", ""));
  EXPECT_FALSE(matches_glob("ab*ba", "aba"));
  EXPECT_FALSE(matches_glob("a?", "ab"));
  EXPECT_FALSE(matches_glob("sum", "cumsum"));
}

}  // namespace
}  // namespace samebits
