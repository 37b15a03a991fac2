// What is remembered of a run's steps on one side of the point where it is resumed.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "diff/readings.h"

namespace samebits::diff {

using Counts = std::map<std::string, double, std::less<>>;
using Names = std::set<std::string, std::less<>>;

// Of Role::count, as the step found them.
Counts counts_of(const Step& step);
// A DataLoader does so whether or not it shuffles. If it does, a new generator gets that seed.
bool draws_a_seed(const CallPrint& call);
// Whether it may choose an order for the data. A sampler's generator has no name.
bool shuffles(const CallPrint& call);
// Whether it draws as the building of a layer does.
bool draws_weights(const CallPrint& call);

// State from several steps, since each step has only that of its own optimizer.
class Gathered {
 public:
  // The step's items take the place of any that have their names.
  void update(const Step& step);
  // Only names that are new count, and after the first step only an optimizer's.
  void extend(const Step& step);
  // It has the calls of the last step that updated it, or of the first that extended it.
  [[nodiscard]] const Step& step() const { return step_; }

 private:
  void put(const Item& item, const Step& from, bool replaces);
  void take_over(const Step& step);

  Step step_;
  std::vector<std::shared_ptr<const void>> texts_;  // of each item
  std::map<Role, std::map<std::string, std::size_t, std::less<>>> places_;
};

class History {
 public:
  struct Moment {
    std::int64_t samples_before;
    std::int64_t samples;
    std::optional<double> rate;  // of the first optimizer's first group
    std::uint64_t batch;         // a hash; 0 if there is none
    bool starts_pass;            // over a DataLoader that shuffles
  };
  // Of one generator.
  struct Use {
    std::set<std::uint64_t> seeded_states;  // a bounded number, the earliest
    std::uint64_t left = 0;
    bool is_drawn_from = false;  // by the training, and not only by its set-up
    bool is_reseeded = false;    // after the first step
    Names later_draws;           // the operations, after the first step
    // The fewest seeds that DataLoaders took in a later step that starts a pass.
    std::optional<std::int64_t> seeds_between_passes;
  };

  void add(const Step& step);

  [[nodiscard]] std::int64_t steps() const { return steps_; }
  // It includes those before the trace, where the first step's count tells of them.
  [[nodiscard]] std::int64_t samples() const;
  [[nodiscard]] std::int64_t batch_size() const { return batch_size_; }
  [[nodiscard]] bool had_batch_of(std::int64_t samples) const;
  // More than an epoch's last batch accounts for.
  [[nodiscard]] bool has_batch_size_varied() const;
  // The latest steps and the first, a bounded number of each.
  [[nodiscard]] const std::deque<Moment>& moments() const { return moments_; }
  [[nodiscard]] const std::deque<Moment>& first_moments() const { return first_moments_; }
  [[nodiscard]] std::optional<double> first_rate() const { return first_rate_; }
  [[nodiscard]] bool has_rate_varied() const { return has_rate_varied_; }
  // What the next step should find.
  [[nodiscard]] const Counts& next_counts() const { return next_counts_; }
  [[nodiscard]] const Use& use_of(std::string_view generator) const;
  // Whether a call computed with that parameter or buffer, after the first step.
  [[nodiscard]] bool computed_with(std::string_view name) const { return read_.contains(name); }
  // The state as it was first seen, and as it was last seen before the closing step.
  [[nodiscard]] const Step& start() const { return start_.step(); }
  [[nodiscard]] const Step& end() const { return end_.step(); }

 private:
  Use& use(std::string_view generator);
  void add_counts(const Step& step);
  void add_calls(const Step& step);
  void add_generators(const Step& step);

  std::int64_t steps_ = 0;
  std::int64_t batch_size_ = 0;
  std::deque<Moment> moments_;
  std::deque<Moment> first_moments_;
  std::optional<double> first_rate_;
  bool has_rate_varied_ = false;
  Counts counts_;
  Counts next_counts_;
  std::map<std::string, Use, std::less<>> uses_;
  Names read_;
  Gathered start_;
  Gathered end_;
};

}  // namespace samebits::diff
