#include "record/fingerprint.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstring>
#include <numeric>
#include <unordered_set>

#include "core/fingerprint_definition.h"
#include "core/inputs.h"

namespace samebits::record {
namespace {

// Any bits at all, so NaNs too.
Tensor noise(Format format, const Shape& shape) {
  Tensor tensor(format, shape);
  Random random("noise");
  for (std::byte& byte : tensor.storage()) byte = static_cast<std::byte>(random.bits());
  return tensor;
}

Tensor bell(Format format, const Shape& shape, std::string_view seed = "bell") {
  Random random(seed);
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = random.bell();
  return Tensor::of(format, shape, values);
}

std::uint64_t hash_by_definition(const Tensor& tensor) {
  const std::size_t bytes = size_of(tensor.format());
  std::uint64_t sum = 0;
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(tensor.size()); ++i) {
    std::uint64_t key = 1;
    const std::byte* element = tensor.data();
    std::int64_t rest = i;
    for (std::size_t d = tensor.rank(), number = 0; d-- > 0; rest /= tensor.shape()[d]) {
      if (tensor.shape()[d] == 1) continue;
      const std::int64_t index = rest % tensor.shape()[d];
      element += index * tensor.strides()[d] * static_cast<std::int64_t>(bytes);
      key *= fingerprint::near_key(number, index % fingerprint::kKeyBlock);
      key *= fingerprint::far_key(number++, index / fingerprint::kKeyBlock);
    }
    std::uint64_t bits = 0;
    std::memcpy(&bits, element, bytes);
    const bool one_nan = name_of(tensor.format()).ends_with("fnuz");
    if (!one_nan && std::isnan(load(tensor.format(), element))) {
      bits = bytes == 8 ? ~std::uint64_t{0} : 0xffffffff;
    }
    sum += key * ((bits & 0xffffffff) + (fingerprint::kHighKey * (bits >> 32)));
  }
  return fingerprint::hash_from(sum, tensor.format(), tensor.shape());
}

// Of a vector of 5,000 elements.
std::vector<Tensor> views_of(const Tensor& base) {
  std::vector<Tensor> views{
      base,
      base.view({}, {}, 7),
      base.view({3, 0, 2}, {2, 2, 1}, 0),
      base.view({2, 1100}, {1100, 1}, 1),
      base.view({1100, 2}, {2, 1}, 0),
      base.view({40, 33}, {1, 40}, 3),                // transposed
      base.view({2, 3, 9, 16}, {432, 16, 48, 1}, 0),  // attention's heads
      base.view({2, 10, 3, 3}, {90, 9, 3, 1}, 0),     // filters
      base.view({2, 10, 3, 3}, {90, 1, 30, 10}, 0),   // channels last
      base.view({7, 1, 20}, {60, 999, 2}, 5),         // sliced
      base.view({6, 1030}, {0, 1}, 0),                // expanded
      base.view({3, 1030}, {1, 0}, 0),
      base.view({4, 5}, {0, 0}, 2),
      base.view({9, 8}, {1, 1}, 0),  // overlapping windows
      base.view({1030, 2, 2}, {4, 2, 1}, 0),
  };
  for (std::int64_t columns = 1; columns <= 35; ++columns) {
    views.push_back(base.view({3, columns}, {columns, 1}, 5000 - (3 * columns)));
  }
  return views;
}

template <class Check>
void on_each_instruction_set(const Check& check) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

std::vector<double> figures(const Sketch& sketch) {
  std::vector<double> all(sketch.sums.begin(), sketch.sums.end());
  all.push_back(sketch.norm);
  return all;
}

TEST(Fingerprint, FollowsItsDefinitionForEveryFormatViewAndInstructionSet) {
  for (int number = 0; number <= static_cast<int>(kLastFormat); ++number) {
    const Tensor base = noise(static_cast<Format>(number), {5000});
    for (const Tensor& view : views_of(base)) {
      SCOPED_TRACE(form_of(view.format(), view.shape()));
      const std::uint64_t expected = hash_by_definition(view);
      on_each_instruction_set([&] { EXPECT_EQ(fingerprint_of(view), expected); });
      EXPECT_EQ(fingerprint_of(view.contiguous()), expected);
    }
  }
}

// Traces hold these. A change here needs a new version of their format.
TEST(Fingerprint, GivesTheKnownAnswers) {
  EXPECT_EQ(fingerprint_of(bell(Format::float32, {})), 0x1544409264df540cU);
  EXPECT_EQ(fingerprint_of(bell(Format::float32, {3, 1, 5, 1100})), 0x7903bae46504ecb0U);
  EXPECT_EQ(fingerprint_of(bell(Format::float64, {7, 9})), 0xd5d5eedcf2434785U);
  EXPECT_EQ(fingerprint_of(bell(Format::bfloat16, {7, 9})), 0x1b6b8c313724f354U);
  EXPECT_EQ(fingerprint_of(noise(Format::int64, {33})), 0xc9c213620fa2e75cU);
  EXPECT_EQ(fingerprint_of(Tensor(Format::boolean, {0, 4})), 0xa6ff74c59ea37bdeU);
  EXPECT_EQ(figures(sketch_of(bell(Format::float32, {3, 1100}))),
            (std::vector{-0x1.0457c8ab5a98p+5, -0x1.6904aa8e6a18p+5, -0x1.25d8f2b3443p+4,
                         -0x1.2cf8e2d1d10cp+6, 0x1.c82b2fe85e29bp+5}));
}

TEST(Fingerprint, TakesNegativeStrides) {
  const std::array<float, 6> values{1, 2, 3, 4, 5, 6};
  const Tensor flipped = Tensor::of(Format::float32, {2, 3}, std::vector{3., 2., 1., 6., 5., 4.});
  const Shape strides{3, -1};
  EXPECT_EQ(fingerprint_of(Format::float32, &values[2], flipped.shape(), strides),
            fingerprint_of(flipped));
  EXPECT_EQ(figures(sketch_of(Format::float32, &values[2], flipped.shape(), strides)),
            figures(sketch_of(flipped)));
}

TEST(Fingerprint, TellsFormatsShapesZerosAndInfinitiesApartButNotNans) {
  EXPECT_NE(fingerprint_of(Tensor(Format::float32, {4})),
            fingerprint_of(Tensor(Format::int32, {4})));
  EXPECT_NE(fingerprint_of(Tensor(Format::int8, {4, 1})),
            fingerprint_of(Tensor(Format::int8, {4})));
  for (const Format format : kFloatFormats) {
    const auto filled = [format](double value) {
      return Tensor::of(format, {19}, std::vector(19, value));
    };
    const Tensor nans = filled(NAN);
    const std::unordered_set hashes{fingerprint_of(filled(0)), fingerprint_of(filled(-0.0)),
                                    fingerprint_of(filled(HUGE_VAL)),
                                    fingerprint_of(filled(-HUGE_VAL)), fingerprint_of(nans)};
    EXPECT_EQ(hashes.size(), 5U);
    nans.storage()[0] ^= std::byte{1};
    nans.storage()[(19 * size_of(format)) - 1] ^= std::byte{0x80};
    EXPECT_EQ(fingerprint_of(nans), fingerprint_of(filled(NAN)));
  }
}

// Each tensor shown to it must have a hash that none before had.
struct Distinct {
  void see(const Tensor& tensor) { repeats += seen.insert(fingerprint_of(tensor)).second ? 0 : 1; }
  std::unordered_set<std::uint64_t> seen;
  int repeats = 0;
};

TEST(Fingerprint, ChangesWithEveryBit) {
  for (const Format format : {Format::int8, Format::int16, Format::int32, Format::int64}) {
    const Tensor tensor = noise(format, {2, 3, 17});
    Distinct hashes;
    hashes.see(tensor);
    for (std::size_t bit = 0; bit < tensor.size() * size_of(format) * 8; ++bit) {
      const auto mask = static_cast<std::byte>(1 << (bit % 8));
      tensor.data()[bit / 8] ^= mask;
      hashes.see(tensor);
      tensor.data()[bit / 8] ^= mask;
    }
    EXPECT_EQ(hashes.repeats, 0) << name_of(format);
  }
}

TEST(Fingerprint, ChangesWithEverySwapAndTransposition) {
  const Tensor tensor = bell(Format::float32, {6, 6, 6});
  Distinct hashes;
  for (const Tensor& view : {tensor, tensor.transposed(), tensor.transposed(1, 2)})
    hashes.see(view);
  auto* values = tensor.data_as<float>();
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      std::swap(values[i], values[j]);
      hashes.see(tensor);
      std::swap(values[i], values[j]);
    }
  }
  EXPECT_EQ(hashes.repeats, 0);
}

TEST(Fingerprint, TellsEveryPlaceOfALongDimension) {
  const Tensor tensor(Format::uint8, {(5 * fingerprint::kKeyBlock) + 3});
  Distinct hashes;
  for (std::byte& byte : std::span(tensor.data(), tensor.size())) {
    byte = std::byte{0x80};
    hashes.see(tensor);
    byte = {};
  }
  EXPECT_EQ(hashes.repeats, 0);
}

// The worst case of the bound: top bits alone, changed by amounts that cancel along every line.
TEST(Fingerprint, ChangesWithSignsAtTheCornersOfEveryRectangle) {
  constexpr int kSide = 16;
  const auto try_all = [](Format format, auto one) {
    const Tensor tensor(format, {kSide, kSide});
    auto* values = tensor.data_as<decltype(one)>();
    std::fill_n(values, tensor.size(), one);
    for (int first = 0; first < kSide * kSide; ++first) {
      for (int last = first + kSide; last < kSide * kSide; ++last) {
        const int width = (last % kSide) - (first % kSide);
        if (width <= 0) continue;
        values[first] = values[last] = -one;
        const std::uint64_t before = fingerprint_of(tensor);
        std::swap(values[first], values[first + width]);
        std::swap(values[last], values[last - width]);
        ASSERT_NE(fingerprint_of(tensor), before) << first << " " << last;
        values[first + width] = values[last - width] = one;
      }
    }
  };
  try_all(Format::float32, 1.0F);
  try_all(Format::float64, 1.0);
}

TEST(Sketch, HasTheSameBitsForEveryViewAndInstructionSet) {
  for (const Format format : kFloatFormats) {
    for (const Tensor& view : views_of(bell(format, {5000}))) {
      SCOPED_TRACE(form_of(format, view.shape()));
      const std::vector<double> values = view.values();
      const Sketch expected = sketch_of(Tensor::of(Format::float64, view.shape(), values));
      on_each_instruction_set([&] { EXPECT_EQ(figures(sketch_of(view)), figures(expected)); });
      const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
      // Either sum of n squares is within n unit roundoffs of the true one.
      const auto roundings = static_cast<double>(values.size() + 2);
      EXPECT_NEAR(expected.norm * expected.norm, squares, squares * roundings * 0x1p-52);
    }
  }
}

TEST(Sketch, CountsWhatIsNotFiniteOrWouldOverflowAsZero) {
  std::vector<double> values = bell(Format::float32, {1200}).values();
  values[3] = values[1199] = 0;
  const Sketch expected = sketch_of(Tensor::of(Format::float64, {1200}, values));
  for (const double odd : {double{NAN}, double{INFINITY}, -0x1p480, 1e300}) {
    values[3] = values[1199] = odd;
    for (const Format format : {Format::float32, Format::float64}) {
      const Tensor tensor = Tensor::of(format, {1200}, values);
      on_each_instruction_set([&] { EXPECT_EQ(figures(sketch_of(tensor)), figures(expected)); });
    }
  }
}

double estimated_distance(const Tensor& a, const Tensor& b) {
  const Sketch first = sketch_of(a);
  const Sketch second = sketch_of(b);
  double squares = 0;
  for (std::size_t i = 0; i < first.sums.size(); ++i) {
    squares += (first.sums[i] - second.sums[i]) * (first.sums[i] - second.sums[i]);
  }
  return std::sqrt(squares / static_cast<double>(first.sums.size()));
}

TEST(Sketch, GivesTheDistanceOfOneChangedElementExactly) {
  const Tensor ones = Tensor::of(Format::float32, {1100}, std::vector(1100, 1.0));
  for (std::size_t i = 0; i < ones.size(); ++i) {
    const Tensor changed = ones.clone();
    changed.data_as<float>()[i] += 0x1p-23F;
    ASSERT_EQ(estimated_distance(ones, changed), 0x1p-23) << i;
  }
}

// Four times the ratio's square is about chi-squared with 4 degrees of freedom, which leaves this
// range with a chance of 1e-4.
TEST(Sketch, EstimatesTheDistanceOfSpreadAndOfConstantDifferences) {
  for (const std::int64_t length : {40, 512, 4096, 50000}) {
    const auto count = static_cast<std::size_t>(length);
    for (const Tensor& tensor : {bell(Format::float32, {length}),
                                 Tensor::of(Format::float32, {length}, std::vector(count, 0.3))}) {
      const double ratio =
          estimated_distance(tensor, Tensor(Format::float32, {length})) / sketch_of(tensor).norm;
      EXPECT_GT(ratio, 0.07) << length;
      EXPECT_LT(ratio, 2.5) << length;
    }
  }
}

}  // namespace
}  // namespace samebits::record
