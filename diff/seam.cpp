#include "diff/seam.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diff/schedule.h"

namespace samebits::diff {
namespace {

using Moment = History::Moment;

// The latest that was not zero, so also of a rate that changes once an epoch.
double latest_rate_change(const History& history) {
  const auto& moments = history.moments();
  const auto change =
      std::adjacent_find(moments.rbegin(), moments.rend(),
                         [](const Moment& a, const Moment& b) { return a.rate != b.rate; });
  if (change == moments.rend()) return 0;
  return std::abs(change->rate.value_or(0) - std::next(change)->rate.value_or(0));
}

// Steps in a row that have one rate.
struct Stair {
  double rate;
  std::int64_t steps;
};

std::vector<Stair> stairs_of(const std::deque<Moment>& moments) {
  std::vector<Stair> stairs;
  for (const Moment& moment : moments) {
    const double rate = moment.rate.value_or(0);
    if (stairs.empty() || stairs.back().rate != rate) stairs.push_back({rate, 0});
    ++stairs.back().steps;
  }
  return stairs;
}

// Where the rate moves evenly on both sides, by steps or by epochs, the rate that lies between
// them. Nothing unless the resumed run repeats a stair of it or skips one.
std::optional<double> rate_if_one_off(const Seam& seam) {
  const std::vector<Stair> before = stairs_of(seam.earlier.moments());
  const std::vector<Stair> after = stairs_of(seam.later.first_moments());
  if (before.size() < 2 || after.size() < 2) return std::nullopt;
  const auto [last, steps] = before.back();
  const Stair& previous = before[before.size() - 2];
  if (previous.steps != steps || after[0].steps != steps) return std::nullopt;
  // Milestones may lie so by chance, but hardly those of a further stair too.
  const bool is_regular = (before.size() > 2 && before[before.size() - 3].steps == steps) ||
                          (after.size() > 2 && after[1].steps == steps);
  if (steps > 1 && !is_regular) return std::nullopt;
  const double found = after[0].rate;
  const double into = last - previous.rate;
  const double onward = after[1].rate - found;
  if (into * onward <= 0 || onward / into > 2 || into / onward > 2) return std::nullopt;
  if (are_one_rate(found, last)) return found + onward;
  // The gap is 1 of these strides in a sound run and 2 after a skip. A bend can give anything.
  const double strides = (found - last) / ((into + onward) / 2);
  return std::abs(strides - 2) < 0.25 ? std::optional((last + found) / 2) : std::nullopt;
}

// Code that sets the rate at a step's start has not yet set the next one when the run ends.
void compare_unscheduled_rate(Ledger& ledger, const Seam& seam, const Items& items, double found,
                              double left) {
  const std::size_t later = *ledger.resumed;
  const double last = seam.earlier.moments().back().rate.value_or(left);
  Difference difference = schedule_difference(seam.steps, items, later, found, left);
  const auto& recent = seam.earlier.moments();
  const auto is_first_rate = [&](double rate) {
    return are_one_rate(rate, seam.earlier.first_rate().value_or(last));
  };
  // As a cyclic schedule does.
  const bool has_come_back =
      std::ranges::adjacent_find(recent, [&](const Moment& a, const Moment& b) {
        return a.rate != b.rate && b.rate && is_first_rate(*b.rate);
      }) != recent.end();
  const bool is_near = std::abs(found - last) <= 2 * latest_rate_change(seam.earlier);
  const bool goes_on =
      are_one_rate(found, left) || (is_first_rate(found) ? has_come_back : is_near);
  if (const std::optional<double> expected = rate_if_one_off(seam)) {
    difference = schedule_difference(seam.steps, items, later, found, *expected);
    difference.detail += " That is one step or epoch off, going by the rates on either side.";
  } else if (goes_on) {
    return;
  } else if (is_first_rate(found)) {
    difference.detail += " The schedule starts again.";
  } else {
    difference.verdict = Verdict::unproven;
    difference.cause.clear();
    difference.detail += " The runs share no step, so the schedule may or may not mean that.";
    difference.remedy = kCompareWithUnbroken;
  }
  ledger.add("schedule", std::move(difference));
}

void compare_rate(Ledger& ledger, const Seam& seam) {
  const std::size_t later = *ledger.resumed;
  Items items;
  items[later] = first_item(*seam.steps[later], Role::rate);
  if (items[later] == nullptr) return;
  const std::string_view name = items[later]->name;
  items[1 - later] = find_item(*seam.steps[1 - later], Role::rate, name);
  const std::optional<double> found = number_in(earliest(items[later]));
  const std::optional<double> last = number_in(earliest(items[1 - later]));
  if (!found || !last) return;
  ++ledger.compared().items;
  const Item* closing =
      seam.closing == nullptr ? nullptr : find_item(*seam.closing, Role::rate, name);
  const double left = number_in(latest(closing)).value_or(*last);
  const bool had_scheduler = has_scheduler(*seam.steps[1 - later]);
  if (!had_scheduler || closing == nullptr) {
    return compare_unscheduled_rate(ledger, seam, items, *found, left);
  }
  Difference difference = schedule_difference(seam.steps, items, later, *found, left);
  if (!has_scheduler(*seam.steps[later]) && !seam.later.has_rate_varied()) {
    difference.detail = fmt::format("{} has a scheduler, and {} goes on without one.",
                                    kSideNames[1 - later], kSideNames[later]);
  } else if (are_one_rate(*found, left) || ledger.has_cause("optimizer-state")) {
    return;  // the optimizer's state holds the rate
  }
  ledger.add("schedule", std::move(difference));
}

// A scheduler that was built with an offset counts from 0 again, and its rates go on. One that was
// lost repeats the first run's rates, or their ratios.
bool rates_go_on(const Seam& seam) {
  const auto& first = seam.earlier.first_moments();
  const auto& last = seam.earlier.moments();
  const auto& next = seam.later.first_moments();
  if (first.size() < 2 || next.size() < 2) return false;
  const auto rate = [](const Moment& moment) { return moment.rate.value_or(0); };
  const bool repeats = are_one_rate(rate(next[1]), rate(first[1])) ||
                       are_one_rate(rate(next[1]) * rate(first[0]), rate(first[1]) * rate(next[0]));
  const double pace = (rate(next[1]) - rate(next[0])) / (rate(next[0]) - rate(last.back()));
  return !repeats && pace > 0.5 && pace < 2;
}

void compare_counts(Ledger& ledger, const Seam& seam) {
  const std::size_t later = *ledger.resumed;
  for (const Items& items : items_of(seam.steps, Role::count)) {
    const std::optional<double> found = number_in(earliest(items[later]));
    if (!found) continue;
    const auto expected = seam.earlier.next_counts().find(items[later]->name);
    if (expected == seam.earlier.next_counts().end()) continue;
    ++ledger.compared().items;
    if (!items[later]->used) continue;
    if (*found == expected->second || (*found == 0 && rates_go_on(seam))) continue;
    ledger.add("schedule", schedule_difference(seam.steps, items, later, *found, expected->second));
  }
}

void compare_loss_scales(Ledger& ledger, const Seam& seam) {
  const std::size_t later = *ledger.resumed;
  for (const Items& items : items_of(seam.steps, Role::loss_scale)) {
    const std::optional<double> found = number_in(earliest(items[later]));
    if (!found || seam.closing == nullptr) continue;
    const auto left =
        number_in(latest(find_item(*seam.closing, Role::loss_scale, items[later]->name)));
    if (!left || *left == *found) continue;
    ledger.add("loss scale", schedule_difference(seam.steps, items, later, *found, *left));
  }
}

// Those that the earlier run's schedule moved cannot be foretold.
void compare_constant_options(Ledger& ledger, const Seam& seam) {
  for (const Items& items : items_of(seam.steps, Role::option)) {
    const Item* last = items[1 - *ledger.resumed];
    if (earliest(last) == nullptr || seam.earlier.next_counts().contains("scheduler")) continue;
    const Reading* first = earliest(find_item(seam.earlier.start(), Role::option, last->name));
    if (first != nullptr && first->hash == earliest(last)->hash) {
      compare_options(ledger, seam.steps, items);
    }
  }
}

// The batches that follow this one in either run.
std::set<std::uint64_t> successors_of(std::uint64_t batch, const Seam& seam) {
  std::set<std::uint64_t> successors;
  for (const History* history : {&seam.earlier, &seam.later}) {
    const auto& moments = history->moments();
    for (std::size_t i = 1; i < moments.size(); ++i) {
      if (moments[i - 1].batch == batch) successors.insert(moments[i].batch);
    }
  }
  return successors;
}

bool repeats_batches(const Seam& seam) {
  constexpr std::size_t kMostToMatch = 3;
  const auto& before = seam.earlier.moments();
  const auto& after = seam.later.first_moments();
  if (after.size() < 2) return false;
  const auto count = static_cast<std::ptrdiff_t>(
      std::clamp<std::size_t>(before.size(), 2, std::min(after.size(), kMostToMatch)));
  const auto is_same = [](const Moment& a, const Moment& b) { return a.batch == b.batch; };
  if (std::search(before.begin(), before.end(), after.begin(), after.begin() + count, is_same) ==
      before.end()) {
    return false;
  }
  const std::set<std::uint64_t> expected = successors_of(before.back().batch, seam);
  return !expected.empty() && !expected.contains(after[0].batch);
}

// The steps in each pass over shuffled data that starts among them. The last may be unfinished.
std::vector<std::int64_t> passes_in(const std::deque<Moment>& moments) {
  std::vector<std::int64_t> passes;
  for (const Moment& moment : moments) {
    if (moment.starts_pass) passes.push_back(0);
    if (!passes.empty()) ++passes.back();
  }
  return passes;
}

// The earlier run ends within a pass, and the later one makes a whole pass instead of its rest.
bool abandons_pass(const Seam& seam) {
  const std::vector<std::int64_t> before = passes_in(seam.earlier.moments());
  const std::vector<std::int64_t> after = passes_in(seam.later.first_moments());
  if (before.empty() || after.empty() || !seam.later.first_moments()[0].starts_pass) return false;
  // A run's first pass may be the rest of one, and its last the start.
  std::set<std::int64_t> lengths;
  for (const auto* passes : {&before, &after}) {
    if (passes->size() > 2) lengths.insert(passes->begin() + 1, passes->end() - 1);
  }
  if (lengths.size() != 1) return false;
  const std::int64_t whole = *lengths.begin();
  return before.back() < whole && before.back() + after[0] > whole;
}

}  // namespace

void compare_schedules_across(Ledger& ledger, const Seam& seam) {
  compare_counts(ledger, seam);
  compare_rate(ledger, seam);
  compare_loss_scales(ledger, seam);
  compare_constant_options(ledger, seam);
}

void compare_batches_across(Ledger& ledger, const Seam& seam) {
  const auto& after = seam.later.first_moments();
  if (after.empty() || after[0].batch == 0 || ledger.has_cause("rng-state")) return;
  const bool repeats = repeats_batches(seam);
  if (!repeats && !abandons_pass(seam)) return;
  const std::size_t later = *ledger.resumed;
  const Items items{first_item(*seam.steps[0], Role::batch),
                    first_item(*seam.steps[1], Role::batch)};
  Difference difference = state_difference(
      "data", {spot_of(*seam.steps[0], items[0]), spot_of(*seam.steps[1], items[1])}, later);
  difference.tensor = items[later]->name;
  difference.detail =
      repeats ? fmt::format(
                    "{} goes back to batches that {} has had, and not on to the one that "
                    "follows its last.",
                    kSideNames[later], kSideNames[1 - later])
              : fmt::format("{} stops within a pass over the data, and {} starts a new one.",
                            kSideNames[1 - later], kSideNames[later]);
  difference.remedy =
      "Resume the data where it stopped: save the epoch, the place within it, and the state of the "
      "generator that shuffles.";
  ledger.add("data", std::move(difference));
}

}  // namespace samebits::diff
