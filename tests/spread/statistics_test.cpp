#include "spread/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "core/inputs.h"

namespace samebits::spread {
namespace {

constexpr int kTrials = 10'000;
// Four deviations of the share of alarms, at a rate of 1%.
const double kNoise = 4 * std::sqrt(0.01 * 0.99 / kTrials);

double normal(Random& random) {
  const double radius = std::sqrt(-2 * std::log1p(-random.unit()));
  return radius * std::cos(2 * std::numbers::pi * random.unit());
}

// How often one more run, moved by `shift`, is called unusual.
double alarms(std::size_t runs, const std::function<double(Random&)>& draw, double shift = 0,
              double resolution = 0) {
  Random random("alarms");
  std::vector<double> values(runs);
  int count = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    for (double& value : values) value = draw(random);
    const Figure other{.value = draw(random) + shift, .resolution = resolution};
    const Blur blur{.resolution = resolution, .parted = true};
    if (standing_of(other, summary_of(values), blur) == Standing::unusual) ++count;
  }
  return static_cast<double>(count) / kTrials;
}

TEST(Student, MatchesClosedFormsAndTables) {
  EXPECT_NEAR(student_bound(0.99, 1), std::tan(0.99 * std::numbers::pi / 2), 1e-9);
  EXPECT_NEAR(student_bound(0.99, 2), 0.99 * std::sqrt(2 / (1 - (0.99 * 0.99))), 1e-9);
  EXPECT_NEAR(student_bound(0.95, 7), 2.365, 5e-4);
  EXPECT_NEAR(student_bound(0.99, 8), 3.355, 5e-4);
  EXPECT_NEAR(student_bound(0.99, 1000), 2.581, 5e-4);
}

TEST(Prediction, RaisesOneFalseAlarmInAHundredOnNormalFigures) {
  for (const std::size_t runs : {3, 9, 21}) {
    EXPECT_NEAR(alarms(runs, [](Random& random) { return normal(random) - 90; }), 0.01, kNoise);
  }
}

TEST(Prediction, RaisesNoMoreOnSkewedOrRoundedFigures) {
  EXPECT_LT(alarms(9, [](Random& random) { return std::exp(normal(random)); }), 0.01);
  const auto rounded = [](Random& random) { return std::round(90.3 + (0.3 * normal(random))); };
  EXPECT_LT(alarms(9, rounded, 0, 1), 0.01);
}

TEST(Prediction, IsHeldOnlyByTheRankWhenRunsRarelyEndElsewhere) {
  const double rate =
      alarms(9, [](Random& random) { return normal(random) + (random.unit() < 0.1 ? 50 : 100); });
  // Nine runs miss the rare outcome and the tenth has it: 0.9^9 * 0.1 = 3.9%.
  EXPECT_GT(rate, 0.03);
  EXPECT_LT(rate, 0.06);
}

TEST(Prediction, CatchesAGapOfSixDeviations) {
  EXPECT_GT(alarms(9, [](Random& random) { return 90 + normal(random); }, -6), 0.95);
}

TEST(Range, IsLeftAsOftenAsTheRankSays) {
  Random random("range");
  std::vector<double> values(9);
  double outside = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    for (double& value : values) value = 1 / random.unit();
    outside += summary_of(values).range.holds(1 / random.unit()) ? 0 : 1;
  }
  EXPECT_NEAR(outside / kTrials, summary_of(values).chance_outside_range(),
              4 * std::sqrt(0.2 * 0.8 / kTrials));
}

}  // namespace
}  // namespace samebits::spread
