// What is remembered of a run's steps before the point where the other one resumes.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "diff/readings.h"

namespace samebits::diff {

using Counts = std::map<std::string, double, std::less<>>;

// Of Role::count, as the step found them.
Counts counts_of(const Step& step);

class History {
 public:
  struct Moment {
    std::int64_t samples_before;
    std::int64_t samples;
    std::optional<double> rate;  // the first group's
  };

  void add(const Step& step);

  [[nodiscard]] std::int64_t steps() const { return steps_; }
  // It includes those before the trace, where the first step's count tells of them.
  [[nodiscard]] std::int64_t samples() const;
  [[nodiscard]] std::int64_t batch_size() const { return batch_size_; }
  [[nodiscard]] bool had_batch_of(std::int64_t samples) const;
  // The latest steps, a bounded number.
  [[nodiscard]] const std::deque<Moment>& moments() const { return moments_; }
  [[nodiscard]] std::optional<double> first_rate() const { return first_rate_; }
  [[nodiscard]] bool has_rate_varied() const { return has_rate_varied_; }
  // How much the last step changed it.
  [[nodiscard]] double last_rate_change() const;
  // What the next step should find.
  [[nodiscard]] const Counts& next_counts() const { return next_counts_; }
  // Whether the training, and not only its set-up, drew from that generator.
  [[nodiscard]] bool drew_from(std::string_view name) const { return drawn_from_.contains(name); }

 private:
  void add_counts(const Step& step);
  void add_draws(const Step& step);

  std::int64_t steps_ = 0;
  std::int64_t batch_size_ = 0;
  std::deque<Moment> moments_;
  std::optional<double> first_rate_;
  bool has_rate_varied_ = false;
  Counts counts_;
  Counts next_counts_;
  std::set<std::string, std::less<>> drawn_from_;
};

}  // namespace samebits::diff
