// Step counts, rates, the optimizer's options and the loss scale. Drift does not move them.
#pragma once

#include "diff/ledger.h"

namespace samebits::diff {

// A scheduler's count is a root only once a rate differs: it may have been built with an offset.
class Schedules {
 public:
  explicit Schedules(Ledger& ledger) : ledger_(ledger) {}

  // After the carried state, whose loss may explain a rate.
  void compare(const Steps& steps);
  // For when the rates that a count leads to lie beyond the steps that the runs share.
  void enter_counts();
  // Lists a count that differed to no effect.
  void finish();

 private:
  void compare_numbers(const Steps& steps, const Items& items);

  Ledger& ledger_;
  std::optional<Difference> count_;
};

void compare_options(Ledger& ledger, const Steps& steps, const Items& items);
// One of PyTorch's.
bool has_scheduler(const Step& step);

// Whether one formula, evaluated by two libraries in float32 or better, could give both.
bool are_one_rate(double a, double b);

// `expected` is what the other side has, or would have, at that point.
Difference schedule_difference(const Steps& steps, const Items& items, std::size_t blamed,
                               double found, double expected);

}  // namespace samebits::diff
