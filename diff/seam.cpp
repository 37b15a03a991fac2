#include "diff/seam.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diff/generators.h"
#include "diff/schedule.h"

namespace samebits::diff {
namespace {

// The checkpoint was saved at some point after the last step.
std::set<std::uint64_t> last_states(const Seam& seam, const Item& last) {
  std::set<std::uint64_t> states{latest(&last)->hash};
  if (seam.closing == nullptr) return states;
  if (const Reading* end = latest(find_item(*seam.closing, Role::generator, last.name))) {
    states.insert(end->hash);
  }
  for (const CallPrint& call : seam.closing->calls) {
    if (call.draw) states.insert({call.draw->before, call.draw->after});
  }
  return states;
}

void compare_rate(Ledger& ledger, const Seam& seam) {
  const std::size_t later = *ledger.resumed;
  Items items;
  for (const std::size_t side : {0, 1}) items[side] = first_item(*seam.steps[side], Role::rate);
  const std::optional<double> found = number_in(earliest(items[later]));
  const std::optional<double> last = number_in(earliest(items[1 - later]));
  if (!found || !last) return;
  const Item* closing = seam.closing == nullptr ? nullptr : first_item(*seam.closing, Role::rate);
  const double left = number_in(latest(closing)).value_or(*last);
  // A scheduler has set the next rate already. Code that sets it at a step's start has not.
  const bool is_known = closing != nullptr && seam.earlier.next_counts().contains("scheduler");
  const bool goes_on = std::abs(*found - *last) <= 2 * seam.earlier.last_rate_change();
  if (are_one_rate(*found, left) || (!is_known && goes_on)) {
    ++ledger.compared().items;
  } else if (is_known || are_one_rate(*found, seam.earlier.first_rate().value_or(*last))) {
    if (is_known && ledger.has_cause("optimizer-state")) return;  // which holds the rate
    ledger.add("schedule", schedule_difference(seam.steps, items, later, *found, left));
  } else {
    Difference jump = schedule_difference(seam.steps, items, later, *found, left);
    jump.verdict = Verdict::unproven;
    jump.cause.clear();
    jump.detail += " The runs share no step, so the schedule may or may not mean that.";
    jump.remedy = "Compare the resumed run with one that was not interrupted.";
    ledger.add("schedule", std::move(jump));
  }
}

}  // namespace

void compare_schedules_across(Ledger& ledger, const Seam& seam) {
  const std::size_t later = *ledger.resumed;
  for (const Items& items : items_of(seam.steps, Role::count)) {
    const std::optional<double> found = number_in(earliest(items[later]));
    if (!found) continue;
    const auto expected = seam.earlier.next_counts().find(items[later]->name);
    if (expected == seam.earlier.next_counts().end()) continue;
    ++ledger.compared().items;
    if (*found == expected->second) continue;
    ledger.add("schedule", schedule_difference(seam.steps, items, later, *found, expected->second));
  }
  compare_rate(ledger, seam);
}

void compare_generators_across(Ledger& ledger, const Seam& seam) {
  const std::size_t later = *ledger.resumed;
  for (const Items& items : items_of(seam.steps, Role::generator)) {
    if (latest(items[1 - later]) == nullptr || items[later] == nullptr || !items[later]->before)
      continue;
    const std::string_view name = items[later]->name;
    if (!seam.earlier.drew_from(name) && !seam.later.drew_from(name)) continue;
    ++ledger.compared().items;
    if (last_states(seam, *items[1 - later]).contains(items[later]->before->hash)) continue;
    Difference difference = state_difference(
        "rng-state", {spot_of(*seam.steps[0], items[0]), spot_of(*seam.steps[1], items[1])}, later);
    difference.tensor = name;
    difference.detail = fmt::format(
        "The training draws from {}, and {} does not resume with the state that {} left it in.",
        generator_text(name), kSideNames[later], kSideNames[1 - later]);
    difference.remedy = restoring_remedy(name);
    ledger.add(fmt::format("generator {}", name), std::move(difference));
  }
}

}  // namespace samebits::diff
