#include "diff/snapshots.h"

#include <algorithm>
#include <cmath>

namespace samebits::diff {
namespace {

// Two steps from one point end two lengths apart at most. The rest is for the sketches' error.
constexpr double kMostStepLengths = 4;
// A moment that restarts holds one gradient. From the third step on, the sum that it should hold is
// larger by half, or more: sqrt(1 + 0.9^2 + 0.9^4) for unrelated gradients and a momentum of 0.9.
constexpr double kShareOfRestarted = 2.0 / 3;

using Pair = Both<const Reading*>;

std::vector<Pair> readings_in(const Steps& steps, Role role) {
  std::vector<Pair> pairs;
  for (const Items& items : items_of(steps, role)) {
    const Pair pair{latest(items[0]), latest(items[1])};
    if (pair[0] != nullptr && pair[1] != nullptr) pairs.push_back(pair);
  }
  return pairs;
}

bool differs_clearly(const Steps& steps, std::initializer_list<Role> roles) {
  const auto differs = [](const Pair& pair) { return !are_near(*pair[0], *pair[1]); };
  return std::ranges::any_of(
      roles, [&](Role role) { return std::ranges::any_of(readings_in(steps, role), differs); });
}

// In half of the tensors, as when one of Adam's two moments is lost. A single number shrinks by
// chance too often to count, unless there is nothing else.
bool has_shrunk(const Steps& steps, std::size_t suspect, double share) {
  std::vector<Pair> pairs = readings_in(steps, Role::optimizer_state);
  std::erase_if(pairs, [](const Pair& pair) { return !pair[0]->sketch || !pair[1]->sketch; });
  const auto is_single = [](const Pair& pair) {
    const record::Sketch& sketch = *pair[0]->sketch;
    return std::ranges::all_of(sketch.sums,
                               [&](double sum) { return std::abs(sum) == sketch.norm; });
  };
  if (!std::ranges::all_of(pairs, is_single)) std::erase_if(pairs, is_single);
  const auto shrunk = std::ranges::count_if(pairs, [&](const Pair& pair) {
    return pair[suspect]->sketch->norm < share * pair[1 - suspect]->sketch->norm;
  });
  return shrunk > 0 && 2 * shrunk >= std::ssize(pairs);
}

// Nothing if the step before is not known.
std::optional<bool> are_steps_apart(const Steps& steps, Role role, std::size_t suspect,
                                    const ReadingsByName& left) {
  std::optional<double> moved;
  double apart = 0;
  for (const Items& items : items_of(steps, role)) {
    const Reading* own = latest(items[suspect]);
    const Reading* other = latest(items[1 - suspect]);
    if (own == nullptr || other == nullptr || !own->sketch || !other->sketch) continue;
    const auto before = left.find(items[0]->name);
    if (before == left.end() || !before->second.sketch) continue;
    moved = moved.value_or(0) + squared_distance(*before->second.sketch, *other->sketch);
    apart += squared_distance(*own->sketch, *other->sketch);
  }
  if (!moved) return std::nullopt;
  return apart > kMostStepLengths * kMostStepLengths * *moved;
}

bool lost_weights(const Steps& steps, Role role, std::size_t suspect, const ReadingsByName& left) {
  const std::optional<double> distance = distance_in(steps, role);
  if (!distance) return differs_clearly(steps, {role});
  if (*distance <= kNear) return false;
  const std::optional<bool> apart = are_steps_apart(steps, role, suspect, left);
  // Another rate or batch, or moments that restart, make a step of quite another length.
  const bool steps_otherwise =
      role == Role::parameter && (differs_clearly(steps, {Role::rate, Role::count, Role::batch}) ||
                                  has_shrunk(steps, suspect, kShareOfRestarted));
  if (apart && !steps_otherwise) return *apart;
  // Weights that start from zero are nothing but their first step.
  if (!apart && differs_clearly(steps, {Role::rate, Role::batch})) return false;
  return *distance >= kUnrelated && apart.value_or(true);
}

// Whether the step was seen to compute the same gradient, or the same loss.
bool passes_agree(const Steps& steps) {
  const Role role = readings_in(steps, Role::gradient).empty() ? Role::loss : Role::gradient;
  const std::vector<Pair> pairs = readings_in(steps, role);
  return !pairs.empty() && std::ranges::all_of(pairs, [](const Pair& pair) {
    return pair[0]->hash == pair[1]->hash;
  });
}

}  // namespace

bool is_snapshot(const Step& step) {
  return std::ranges::none_of(
      step.items, [](const Item& item) { return item.role == Role::parameter && item.before; });
}

bool began_otherwise(const Steps& steps, Role role, std::size_t suspect,
                     const ReadingsByName& left) {
  if (role != Role::optimizer_state) return lost_weights(steps, role, suspect, left);
  if (!differs_clearly(steps, {role})) return false;
  // A velocity may hold the rate as a factor.
  if (passes_agree(steps) && !differs_clearly(steps, {Role::rate})) return true;
  if (left.empty()) return false;
  if (has_shrunk(steps, suspect, kShareOfRestarted)) return true;
  const bool has_other_cause =
      differs_clearly(steps, {Role::batch, Role::generator, Role::loss, Role::gradient});
  return !has_other_cause && distance_in(steps, role).value_or(0) >= kUnrelated &&
         distance_in(steps, Role::parameter).value_or(0) < kUnrelated;
}

bool began_afresh(const Steps& steps, Role role, std::size_t suspect, const Step& start) {
  if (role == Role::optimizer_state) return has_shrunk(steps, suspect, kUnrelated);
  const double from_end = distance_in(steps, role).value_or(0);
  // A step may lead back towards the start, but not from several steps away.
  const bool is_back_at_start =
      role == Role::parameter && steps[1 - suspect]->number > kMostStepLengths &&
      kMostStepLengths * distance_in({steps[suspect], &start}, role).value_or(1) < from_end;
  return from_end >= kUnrelated || is_back_at_start;
}

}  // namespace samebits::diff
