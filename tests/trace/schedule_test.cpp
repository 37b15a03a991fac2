#include "audit/schedule.h"

#include <gtest/gtest.h>

#include <set>

namespace samebits::audit {
namespace {

constexpr std::uint64_t kLarge = std::uint64_t{1} << 26;

TEST(Schedule, JudgesEveryCallOfAShortScript) {
  Schedule small(false);
  for (int call = 0; call < 1500; ++call) ASSERT_TRUE(small.admit(0, call % 3, 100));
  Schedule large(false);
  for (int call = 0; call < 60; ++call) ASSERT_TRUE(large.admit(0, 7, kLarge));
}

TEST(Schedule, JudgesEverythingIfAsked) {
  Schedule schedule(true);
  for (int call = 0; call < 100000; ++call) ASSERT_TRUE(schedule.admit(0, call % 9000, kLarge));
}

TEST(Schedule, JudgesEachSignatureAtFirstAndThenSeldom) {
  Schedule schedule(false);
  int judged = 0;
  int judged_late = 0;
  for (int step = 0; step < 1000; ++step) {
    for (std::uint32_t signature = 0; signature < 200; ++signature) {
      const bool admitted = schedule.admit(signature % 10, signature, kLarge);
      ASSERT_TRUE(admitted || step > 0);
      if (!admitted) continue;
      ASSERT_EQ(schedule.take_turn(signature).thorough, step == 0);
      ++judged;
      judged_late += step >= 600 ? 1 : 0;
    }
  }
  EXPECT_LT(judged, 200 * 15);
  EXPECT_GE(judged_late, 200);
}

TEST(Schedule, ReachesEachOfSeveralLikeLayers) {
  for (const int layers : {2, 8, 12}) {
    Schedule schedule(false);
    std::set<int> reached;
    for (int call = 0; call < 2000 * layers; ++call) {
      if (schedule.admit(0, 1, kLarge) && call > 100) reached.insert(call % layers);
    }
    EXPECT_EQ(reached.size(), layers);
  }
}

TEST(Schedule, BoundsTheCostOfShapesThatNeverRepeat) {
  Schedule schedule(false);
  int judged = 0;
  int thorough = 0;
  for (std::uint64_t signature = 0; signature < 200000; ++signature) {
    if (!schedule.admit(0, signature, kLarge)) continue;
    ++judged;
    thorough += schedule.take_turn(signature).thorough ? 1 : 0;
  }
  EXPECT_LT(judged, 200000 / 36);
  EXPECT_GT(judged, 200000 / 64);
  EXPECT_LT(thorough, 400);
  ASSERT_TRUE(schedule.admit(1, 0, kLarge));
  EXPECT_TRUE(schedule.take_turn(0).thorough);
}

}  // namespace
}  // namespace samebits::audit
