#include "spread/nudge.h"

#include <gtest/gtest.h>

#include <vector>

#include "core/inputs.h"

namespace samebits::spread {
namespace {

std::vector<double> nudged(Format format, std::vector<double> values, std::uint64_t run) {
  const std::size_t size = size_of(format);
  std::vector<std::byte> bytes(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i) store(format, values[i], &bytes[i * size]);
  nudge(format, bytes, run);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = load(format, &bytes[i * size]);
  return values;
}

std::vector<double> bells(Format format, std::size_t count) {
  Random random("nudge");
  std::vector<double> values(count);
  for (double& value : values) value = grid_of(format).round(random.bell());
  return values;
}

TEST(Nudge, MovesByOneUnitWithoutBias) {
  for (const Format format : kFloatFormats) {
    const std::vector<double> values = bells(format, 200);
    double net = 0;
    double moved = 0;
    for (std::uint64_t run = 1; run <= 200; ++run) {
      const std::vector<double> after = nudged(format, values, run);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double units = (after[i] - values[i]) / grid_of(format).ulp(values[i]);
        ASSERT_TRUE(units == 0 || std::abs(units) == 1) << values[i];
        net += values[i] > 0 ? units : -units;
        moved += std::abs(units);
      }
    }
    EXPECT_GT(moved, 0.9 * 200 * 200) << name_of(format);
    // Five deviations of fair coins, of which equal values toss up to two alike.
    EXPECT_LT(std::abs(net), 5 * std::sqrt(2 * moved)) << name_of(format);
  }
}

TEST(Nudge, RepeatsForOneRunAndIsUnrelatedBetweenRuns) {
  const std::vector<double> values = bells(Format::float32, 10'000);
  const std::vector<double> first = nudged(Format::float32, values, 1);
  EXPECT_EQ(first, nudged(Format::float32, values, 1));
  for (std::uint64_t run = 2; run <= 8; ++run) {
    const std::vector<double> other = nudged(Format::float32, values, run);
    int alike = 0;
    for (std::size_t i = 0; i < values.size(); ++i) alike += first[i] == other[i] ? 1 : 0;
    EXPECT_NEAR(alike, 5000, 5 * 50) << run;
  }
}

TEST(Nudge, KeepsEqualValuesEqualAndOppositeOnesOpposite) {
  for (const double value : bells(Format::float32, 50)) {
    const std::vector<double> after = nudged(Format::float32, {value, 0.3, -value, value}, 3);
    EXPECT_EQ(after[0], after[3]);
    EXPECT_EQ(after[0], -after[2]);
  }
}

TEST(Nudge, LeavesWhatEveryMachineAgreesOn) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const Format format : kFloatFormats) {
    const Grid grid = grid_of(format);
    const std::vector<double> values{0,
                                     1,
                                     -0.5,
                                     kInfinity,
                                     -kInfinity,
                                     grid.largest(),
                                     grid.least_normal(),
                                     3 * grid.least_subnormal()};
    for (std::uint64_t run = 1; run <= 8; ++run) EXPECT_EQ(nudged(format, values, run), values);
  }
  std::array<std::uint32_t, 2> words{0x7fc00001, 0x80000000};  // a NaN, and -0
  EXPECT_EQ(nudge(Format::float32, std::as_writable_bytes(std::span(words)), 1), 0);
  words.fill(0x3f812345);
  EXPECT_EQ(nudge(Format::int32, std::as_writable_bytes(std::span(words)), 1), 0);
  EXPECT_EQ(words[0], 0x3f812345);
}

}  // namespace
}  // namespace samebits::spread
