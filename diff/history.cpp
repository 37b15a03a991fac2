#include "diff/history.h"

#include <algorithm>
#include <cmath>

#include "diff/schedule.h"

namespace samebits::diff {
namespace {

// A batch may grow by this factor, and the rate that goes with it is still known.
constexpr std::size_t kMostMoments = 4096;
// These keep the sum of samples in range, whatever a file holds.
constexpr double kMostCount = 0x1p32;
constexpr std::int64_t kMostSamples = std::int64_t{1} << 28;

// A scheduler may count epochs, and a snapshot's steps may start from 0 or 1.
std::int64_t steps_before(const Step& first) {
  const Item* count = first_item(first, Role::count);
  if (count == nullptr || count->name.starts_with("scheduler")) return 0;
  const double number = number_in(earliest(count)).value_or(0);
  return number > 1 && number < kMostCount ? static_cast<std::int64_t>(number) : 0;
}

}  // namespace

Counts counts_of(const Step& step) {
  Counts counts;
  for (const Item& item : step.items) {
    const std::optional<double> number = number_in(earliest(&item));
    if (item.role == Role::count && number) counts.emplace(item.name, *number);
  }
  return counts;
}

void History::add(const Step& step) {
  add_counts(step);
  if (step.closing) return;
  add_draws(step);
  const std::optional<double> rate = number_in(earliest(first_item(step, Role::rate)));
  if (steps_ == 0) first_rate_ = rate;
  if (rate && first_rate_ && !are_one_rate(*rate, *first_rate_)) has_rate_varied_ = true;
  const std::int64_t size = std::clamp<std::int64_t>(step.samples, 0, kMostSamples);
  moments_.push_back({steps_ == 0 ? steps_before(step) * size : samples(), size, rate});
  if (moments_.size() > kMostMoments) moments_.pop_front();
  batch_size_ = std::max(batch_size_, size);
  ++steps_;
}

void History::add_counts(const Step& step) {
  for (const auto& [name, number] : counts_of(step)) {
    const Item& item = *find_item(step, Role::count, name);
    const double left = number_in(latest(&item)).value_or(number);
    const auto before = counts_.find(name);
    const double stride = before == counts_.end() ? 1 : number - before->second;
    next_counts_[name] = step.closing || left != number ? left : number + stride;
    counts_[name] = number;
  }
}

void History::add_draws(const Step& step) {
  std::string_view seeder;
  for (const CallPrint& call : step.calls) {
    if (!call.draw) continue;
    // A DataLoader draws a seed even if it does not shuffle. If it does, a new generator gets one.
    if (call.operation.starts_with("aten::random_")) {
      seeder = call.draw->generator;
    } else if (steps_ > 0 || !call.module.empty() || call.operation.starts_with("aten::randperm")) {
      drawn_from_.emplace(call.draw->generator.empty() ? seeder : call.draw->generator);
    }
  }
  for (const Item& item : step.items) {
    const bool has_calls = item.name.starts_with("torch") && !step.calls.empty();
    if (item.role == Role::generator && item.used && steps_ > 0 && !has_calls) {
      drawn_from_.emplace(item.name);
    }
  }
}

std::int64_t History::samples() const {
  return moments_.empty() ? 0 : moments_.back().samples_before + moments_.back().samples;
}

bool History::had_batch_of(std::int64_t samples) const {
  return std::ranges::count(moments_, samples, &Moment::samples) > 0;
}

double History::last_rate_change() const {
  if (moments_.size() < 2) return 0;
  return std::abs(moments_.back().rate.value_or(0) -
                  moments_[moments_.size() - 2].rate.value_or(0));
}

}  // namespace samebits::diff
