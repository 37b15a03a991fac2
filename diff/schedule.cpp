#include "diff/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace samebits::diff {
namespace {

// A power or a cosine and a few products, each within two units of float32's last place.
constexpr double kRateRounding = 0x1p-19;

bool has_state_root(const Ledger& ledger) {
  return std::ranges::count(ledger.outcome.differences, Verdict::state, &Difference::verdict) > 0;
}

bool is_schedulers(const Item& count) {
  return count.name.find("scheduler") != std::string_view::npos;
}

}  // namespace

bool has_scheduler(const Step& step) {
  return std::ranges::any_of(
      step.items, [](const Item& item) { return item.role == Role::count && is_schedulers(item); });
}

void Schedules::compare_numbers(const Steps& steps, const Items& items) {
  const std::optional<double> a = number_in(earliest(items[0]));
  const std::optional<double> b = number_in(earliest(items[1]));
  if (!a || !b) return;
  ++ledger_.compared().items;
  const Role role = items[0]->role;
  if (role == Role::rate ? are_one_rate(*a, *b) : *a == *b) return;
  const bool had_diverged =
      std::exchange(ledger_.has_diverged, ledger_.has_diverged || role != Role::count);
  const bool follows_values =
      role == Role::loss_scale || items[0]->descent.learned || items[1]->descent.learned;
  // Where both are resumed, or neither, a count that is at its start is the one that was lost.
  const bool a_starts_again = role == Role::count && *a == 0;
  const std::size_t blamed = role == Role::rate && count_
                                 ? count_->blamed
                                 : ledger_.resumed.value_or(a_starts_again ? 0 : 1);
  const double found = blamed == 1 ? *b : *a;
  const double expected = blamed == 1 ? *a : *b;
  if (role == Role::rate && count_) {
    count_->detail += fmt::format(" In its step {} the rate is {}, and not {}.",
                                  steps[blamed]->number, number_text(found), number_text(expected));
    count_->figures.insert({{"rate", number_text(expected)}, {"found rate", number_text(found)}});
    return enter_counts();
  }
  if (follows_values && had_diverged && !ledger_.is_first_step()) return;
  // PyTorch keeps the rate in the optimizer's state, so the two are lost together.
  if (role == Role::rate && ledger_.has_cause("optimizer-state") && has_scheduler(*steps[0]) &&
      has_scheduler(*steps[1])) {
    return;
  }
  Difference difference = schedule_difference(steps, items, blamed, found, expected);
  if (role != Role::count || (!is_schedulers(*items[0]) && (items[0]->used || items[1]->used))) {
    ledger_.add(role == Role::loss_scale ? "loss scale" : "schedule", std::move(difference));
  } else if (!count_) {
    count_ = std::move(difference);
  }
}

void Schedules::enter_counts() {
  if (count_) ledger_.add("schedule", *std::exchange(count_, std::nullopt));
}

void Schedules::finish() {
  if (!count_ || ledger_.has_cause("schedule")) return;
  ledger_.set_aside("no-effect", count_->detail + " The rates were equal all the same.");
}

void compare_options(Ledger& ledger, const Steps& steps, const Items& items) {
  const auto text_of = [](const Item* item) {
    const std::optional<double> number = number_in(earliest(item));
    return number ? number_text(*number) : std::string(item->form);
  };
  if (items[0] == nullptr || items[1] == nullptr) return;  // versions differ in what they have
  ++ledger.compared().items;
  if (text_of(items[0]) == text_of(items[1])) return;
  if (items[0]->descent.learned && ledger.has_diverged) return;
  // A schedule may move an option, as one cycle does momentum, and the optimizer's state holds it.
  const bool is_effect = ledger.has_cause("schedule") || ledger.has_cause("optimizer-state");
  ledger.has_diverged = true;
  if (is_effect || (ledger.resumed && has_state_root(ledger))) return;
  Difference difference =
      state_difference("program", {spot_of(*steps[0], items[0]), spot_of(*steps[1], items[1])}, 1);
  difference.tensor = items[0]->name;
  difference.detail = fmt::format("The optimizer's {} is {} in A and {} in B.", items[0]->name,
                                  text_of(items[0]), text_of(items[1]));
  difference.remedy = "Give both runs the same optimizer and options.";
  ledger.add("option", std::move(difference));
}

bool are_one_rate(double a, double b) {
  return a == b || (std::isnan(a) && std::isnan(b)) ||
         std::abs(a - b) <= kRateRounding * std::min(std::abs(a), std::abs(b));
}

void Schedules::compare(const Steps& steps) {
  for (const Role role : {Role::count, Role::rate, Role::loss_scale}) {
    for (const Items& items : items_of(steps, role)) compare_numbers(steps, items);
  }
  for (const Items& items : items_of(steps, Role::option)) compare_options(ledger_, steps, items);
}

Difference schedule_difference(const Steps& steps, const Items& items, std::size_t blamed,
                               double found, double expected) {
  const Item& item = *items[blamed];
  Difference difference = state_difference(
      "schedule", {spot_of(*steps[0], items[0]), spot_of(*steps[1], items[1])}, blamed);
  difference.tensor = item.name;
  difference.figures = {{"found", number_text(found)}, {"expected", number_text(expected)}};
  difference.detail =
      fmt::format("{}'s {} `{}` is {} where {}'s is {}.", kSideNames[blamed],
                  item.role == Role::count  ? "step count"
                  : item.role == Role::rate ? "rate"
                                            : "loss scale",
                  item.name, number_text(found), kSideNames[1 - blamed], number_text(expected));
  if (item.role == Role::loss_scale) {
    difference.cause = "optimizer-state";
    difference.remedy = "Save and load the loss scaler's state with the optimizer's.";
  } else if (item.role != Role::count) {
    difference.remedy =
        "Give both runs one schedule. On resuming, restore what the rate is computed from: the "
        "scheduler's state, or your own step count.";
  } else if (std::abs(found - expected) == 1) {
    difference.remedy =
        "It is one step off. Save the count after the step has advanced it, as after "
        "scheduler.step(), and restore it without stepping again.";
  } else {
    difference.remedy =
        "Save the count in the checkpoint and restore it: scheduler.state_dict() in PyTorch, the "
        "optimizer's iterations in Keras.";
  }
  return difference;
}

}  // namespace samebits::diff
