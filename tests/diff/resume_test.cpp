// Resumes of made-up runs, whose step i takes a weight from hash i to hash i + 1.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "diff/part_comparison.h"
#include "diff/readings.h"
#include "tests/diff/made_trace.h"

namespace samebits::diff {
namespace {

using record::Seeding;
using Causes = std::vector<std::string>;
// Adds to step i of the training. It is told whether that is this run's first.
using Addition = std::function<void(Step&, int, bool)>;

Reading reading_of(int value) {
  const double number = value;
  return {.hash = 1000U + static_cast<unsigned>(value),
          .sketch = record::Sketch{number, {number, number, number, number}}};
}

Item numbered(Role role, std::string_view name, double number) {
  return {.role = role, .name = name, .before = Reading{.hash = 1, .number = number}};
}

struct Stint : MadeTrace {
  Stint(int begin, int end, const Addition& add) {
    StepList steps;
    for (int i = begin; i < end; ++i) {
      Step& step = steps.emplace_back();
      step.items.push_back({.role = Role::parameter,
                            .name = "weight",
                            .before = reading_of(i + 100),
                            .after = reading_of(i + 101)});
      add(step, i, i == begin);
    }
    with({}, std::move(steps));
  }
};

Causes causes_between(const Stint& a, const Stint& b) {
  Causes causes;
  for (const Difference& one :
       compare_parts({{{&a, a.parts.data()}, {&b, b.parts.data()}}}).differences) {
    causes.push_back(one.verdict == Verdict::unproven ? "unproven" : one.cause);
  }
  return causes;
}

Addition rated(double (*schedule)(int), int shift = 0) {
  return [=](Step& step, int i, bool) {
    step.items.push_back(numbered(Role::rate, "lr", schedule(i + shift)));
  };
}

double cosine(int i) { return 1 + std::cos(i / 10.0); }
double peaked(int i) { return i < 10 ? i + 1 : 20 - i; }
double halved(int i) { return std::ldexp(1, -(i / 5)); }

TEST(Resume, AHandWrittenRateThatGoesOnIsNoDifference) {
  for (const auto schedule : {cosine, peaked, halved}) {
    for (int stop = 6; stop < 16; ++stop) {
      EXPECT_EQ(causes_between({0, stop, rated(schedule)}, {stop, 19, rated(schedule)}), Causes())
          << stop;
    }
  }
}

TEST(Resume, AHandWrittenRateThatRepeatsSkipsOrStartsAgain) {
  for (const int shift : {-1, 1, -10}) {
    EXPECT_EQ(causes_between({0, 10, rated(cosine)}, {10, 20, rated(cosine, shift)}),
              Causes{"schedule"})
        << shift;
  }
}

TEST(Resume, AHandWrittenRateThatRepeatsAnEpoch) {
  const auto by_epoch = [](int i) { return std::pow(0.7, std::floor(i / 5.0)); };
  EXPECT_EQ(causes_between({0, 15, rated(by_epoch)}, {15, 30, rated(by_epoch)}), Causes());
  EXPECT_EQ(causes_between({0, 15, rated(by_epoch)}, {15, 30, rated(by_epoch, -5)}),
            Causes{"schedule"});
  const auto milestones = [](int i) { return halved(i < 10 ? i : std::min(i - 5, 10)); };
  EXPECT_EQ(causes_between({0, 10, rated(milestones)}, {10, 30, rated(milestones)}), Causes());
}

// Its steps have `size` samples, and the first of them is at `first` of the schedule.
Stint moved(int begin, int end, int size, int first, int stride, double (*schedule)(int)) {
  return {
      begin, end, [=](Step& step, int i, bool) {
        step.samples = size;
        step.items.push_back(numbered(Role::rate, "lr", schedule(first + ((i - begin) * stride))));
      }};
}

TEST(Resume, ALargerBatchWithAHandWrittenRate) {
  const auto linear = [](int i) { return 1 - (i / 1000.0); };
  const Causes kept{"schedule", "data"};
  for (const auto schedule : {+linear, halved}) {
    const Stint small = moved(0, 51, 10, 0, 1, schedule);
    EXPECT_EQ(causes_between(small, moved(51, 54, 100, 50, 10, schedule)), Causes{"data"});
    EXPECT_EQ(causes_between(small, moved(51, 54, 100, 510, 10, schedule)), kept);
  }
  // It goes on by steps, ten times too slowly.
  EXPECT_EQ(causes_between(moved(0, 51, 10, 0, 1, linear), moved(51, 54, 100, 51, 1, linear)),
            kept);
}

// The scheduler counts from `origin`, and its rates are `shift` steps off.
Addition scheduled(int origin, int shift) {
  return [=](Step& step, int i, bool) {
    step.items.push_back(numbered(Role::count, "scheduler", i - origin));
    step.items.push_back(numbered(Role::rate, "lr", halved(i + shift)));
  };
}

TEST(Resume, ASchedulersCountMattersOnlyThroughItsRates) {
  const Stint whole(0, 20, scheduled(0, 0));
  EXPECT_EQ(causes_between(whole, {7, 20, scheduled(7, 0)}), Causes());
  EXPECT_EQ(causes_between(whole, {7, 20, scheduled(7, -2)}), Causes{"schedule"});
  // The shared steps end before the rates could differ.
  EXPECT_EQ(causes_between({0, 9, scheduled(0, 0)}, {7, 20, scheduled(7, -2)}), Causes{"schedule"});
}

// Every step draws. The state is a seed's if `seed_at` gives one, and else what the last step left.
Addition drawing(const std::function<int(int, bool)>& seed_at) {
  return [=, state = 0](Step& step, int i, bool is_first) mutable {
    if (const int seed = seed_at(i, is_first)) state = 100 * seed;
    step.items.push_back({.role = Role::generator,
                          .name = "numpy",
                          .before = reading_of(state),
                          .after = reading_of(state + 1),
                          .seeding = Seeding::seeded});
    ++state;
  };
}

TEST(Resume, AGeneratorNeedNotBeRestoredIfEachEpochSeedsIt) {
  const auto by_epoch = [](int shift) {
    return drawing([=](int i, bool) { return i % 5 == 0 ? 1 + ((i + shift) / 5) : 0; });
  };
  const auto once = [](int seed) {
    return drawing([=](int, bool is_first) { return is_first ? seed : 0; });
  };
  EXPECT_EQ(causes_between({0, 10, by_epoch(0)}, {10, 20, by_epoch(0)}), Causes());
  EXPECT_EQ(causes_between({0, 10, by_epoch(0)}, {10, 20, by_epoch(-10)}), Causes{"rng-state"});
  EXPECT_EQ(causes_between({0, 10, once(1)}, {10, 20, once(1)}), Causes{"rng-state"});
  EXPECT_EQ(causes_between({0, 10, once(1)}, {10, 20, once(2)}), Causes{"unproven"});
}

TEST(Resume, DataThatStartsAgainMidEpoch) {
  const auto in_order = [](int shift) -> Addition {
    return [=](Step& step, int i, bool) {
      step.items.push_back(
          {.role = Role::batch, .name = "x", .before = reading_of((i + shift) % 8)});
    };
  };
  EXPECT_EQ(causes_between({0, 5, in_order(0)}, {5, 20, in_order(0)}), Causes());
  EXPECT_EQ(causes_between({0, 8, in_order(0)}, {8, 20, in_order(-8)}), Causes());
  EXPECT_EQ(causes_between({0, 5, in_order(0)}, {5, 20, in_order(-5)}), Causes{"data"});
}

TEST(Resume, AShuffledEpochThatIsAbandoned) {
  const auto passes_from = [](int origin) -> Addition {
    return [=](Step& step, int i, bool is_first) {
      step.items.push_back({.role = Role::batch, .name = "x", .before = reading_of(i)});
      if ((i - origin) % 5 != 0 && !is_first) return;
      step.calls = {{.operation = "aten::random_", .draw = record::Draw{"torch"}},
                    {.operation = "aten::randperm", .draw = record::Draw()}};
    };
  };
  for (const int stop : {7, 10}) {
    EXPECT_EQ(causes_between({0, stop, passes_from(0)}, {stop, 30, passes_from(0)}), Causes());
  }
  EXPECT_EQ(causes_between({0, 7, passes_from(0)}, {7, 30, passes_from(7)}), Causes{"data"});
}

TEST(Resume, ACheckpointOfOtherArithmeticIsLinedUpAndNotCalledState) {
  const Addition rounded = [](Step& step, int, bool) {
    Item& weight = step.items.front();
    weight.descent.drawn = true;  // as after dropout
    weight.before->recipe = 1;
    for (Reading* reading : {&*weight.before, &*weight.after}) {
      reading->hash += 5000;
      reading->sketch->sums[0] += 1e-4;
    }
  };
  const Stint whole(0, 20, [](Step&, int, bool) {});
  const Stint resumed(7, 20, rounded);
  EXPECT_EQ(causes_between(whole, resumed), Causes{"unproven"});
  const Outcome outcome =
      compare_parts({{{&whole, whole.parts.data()}, {&resumed, resumed.parts.data()}}});
  EXPECT_EQ(outcome.compared.front().first_steps[0], 8);
}

}  // namespace
}  // namespace samebits::diff
