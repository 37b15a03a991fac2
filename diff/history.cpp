#include "diff/history.h"

#include <algorithm>
#include <bit>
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

std::uint64_t batch_of(const Step& step) {
  std::uint64_t hash = 0;
  for (const Item& item : step.items) {
    if (item.role == Role::batch && earliest(&item) != nullptr) {
      hash = std::rotl(hash, 1) ^ earliest(&item)->hash;
    }
  }
  return hash;
}

bool starts_pass(const Step& step) {
  const auto seed = std::ranges::find_if(step.calls, draws_a_seed);
  return std::any_of(seed, step.calls.end(), shuffles);
}

void note(Names& names, std::string_view name) {
  if (!names.contains(name)) names.emplace(name);
}

}  // namespace

bool draws_a_seed(const CallPrint& call) { return call.operation.starts_with("aten::random_"); }

bool shuffles(const CallPrint& call) {
  return call.draw && call.module.empty() &&
         (call.draw->generator.empty() || call.operation.starts_with("aten::randperm"));
}

bool draws_weights(const CallPrint& call) {
  return call.module.empty() && (call.operation.starts_with("aten::uniform_") ||
                                 call.operation.starts_with("aten::normal_"));
}

void Gathered::update(const Step& step) {
  take_over(step);
  for (const Item& item : step.items) put(item, step, true);
}

void Gathered::extend(const Step& step) {
  const bool is_first = places_.empty();
  if (is_first) take_over(step);
  for (const Item& item : step.items) {
    const bool is_optimizers = item.role >= Role::optimizer_state && item.role <= Role::loss_scale;
    if (is_first || is_optimizers) put(item, step, false);
  }
}

void Gathered::put(const Item& item, const Step& from, bool replaces) {
  auto& places = places_[item.role];
  const auto place = places.find(item.name);
  if (place == places.end()) {
    places.emplace(item.name, step_.items.size());
    step_.items.push_back(item);
    texts_.push_back(from.texts);
  } else if (replaces) {
    step_.items[place->second] = item;
    texts_[place->second] = from.texts;
  }
}

void Gathered::take_over(const Step& step) {
  std::vector<Item> items = std::move(step_.items);
  step_ = step;
  step_.items = std::move(items);
}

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
  add_calls(step);
  add_generators(step);
  start_.extend(step);
  end_.update(step);
  // It lasts through the steps of other optimizers.
  const Item* own = first_item(start(), Role::rate);
  const std::optional<double> rate =
      own == nullptr ? std::nullopt : number_in(earliest(find_item(end(), Role::rate, own->name)));
  if (steps_ == 0) first_rate_ = rate;
  if (rate && first_rate_ && !are_one_rate(*rate, *first_rate_)) has_rate_varied_ = true;
  const std::int64_t size = std::clamp<std::int64_t>(step.samples, 0, kMostSamples);
  moments_.push_back({steps_ == 0 ? steps_before(step) * size : samples(), size, rate,
                      batch_of(step), starts_pass(step)});
  if (first_moments_.size() < kMostMoments) first_moments_.push_back(moments_.back());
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

History::Use& History::use(std::string_view generator) {
  const auto found = uses_.find(generator);
  return found != uses_.end() ? found->second : uses_[std::string(generator)];
}

const History::Use& History::use_of(std::string_view generator) const {
  static const Use unused;
  const auto found = uses_.find(generator);
  return found != uses_.end() ? found->second : unused;
}

void History::add_calls(const Step& step) {
  std::string_view seeder;
  std::map<std::string_view, std::int64_t> seeds;
  for (const CallPrint& call : step.calls) {
    for (const TensorPrint& input : step.inputs(call)) {
      if (steps_ > 0 && !call.moves && !input.name.empty()) note(read_, input.name);
    }
    if (!call.draw) continue;
    if (draws_a_seed(call)) {
      seeder = call.draw->generator;
      ++seeds[seeder];
    } else if (steps_ > 0 || !call.module.empty() || call.operation.starts_with("aten::randperm")) {
      Use& own = use(call.draw->generator.empty() ? seeder : call.draw->generator);
      own.is_drawn_from = true;
      if (steps_ > 0) note(own.later_draws, call.operation);
    }
  }
  if (steps_ == 0 || !starts_pass(step)) return;
  for (const auto& [name, count] : seeds) {
    std::optional<std::int64_t>& fewest = use(name).seeds_between_passes;
    fewest = std::min(fewest.value_or(count), count);
  }
}

void History::add_generators(const Step& step) {
  for (const Item& item : step.items) {
    if (item.role != Role::generator || earliest(&item) == nullptr) continue;
    Use& own = use(item.name);
    const bool has_calls = item.name.starts_with("torch") && !step.calls.empty();
    if (item.used && steps_ > 0 && !has_calls) own.is_drawn_from = true;
    if (is_seeded(item) && item.before && item.before->hash != own.left) {
      own.is_reseeded = steps_ > 0 && own.left != 0;
      if (own.seeded_states.size() < kMostMoments) own.seeded_states.insert(item.before->hash);
    }
    own.left = latest(&item)->hash;
  }
}

std::int64_t History::samples() const {
  return moments_.empty() ? 0 : moments_.back().samples_before + moments_.back().samples;
}

bool History::had_batch_of(std::int64_t samples) const {
  return std::ranges::count(moments_, samples, &Moment::samples) > 0;
}

bool History::has_batch_size_varied() const {
  std::set<std::int64_t> sizes;
  for (const Moment& moment : moments_) sizes.insert(moment.samples);
  return sizes.size() > 2;
}

}  // namespace samebits::diff
