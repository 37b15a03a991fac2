#include <fmt/format.h>

#include <algorithm>

#include "diff/generators.h"
#include "diff/seam.h"

namespace samebits::diff {
namespace {

using States = std::set<std::uint64_t>;

// The checkpoint was saved at some point after the last step.
States last_states(const Seam& seam, const Item& last) {
  States states{latest(&last)->hash};
  if (seam.closing == nullptr) return states;
  if (const Item* end = find_item(*seam.closing, Role::generator, last.name)) {
    for (const Reading* reading : {earliest(end), latest(end)}) {
      if (reading != nullptr) states.insert(reading->hash);
    }
  }
  for (const CallPrint& call : seam.closing->calls) {
    if (!call.draw || call.draw->generator != last.name) continue;
    states.insert({call.draw->before, call.draw->after});
  }
  return states;
}

// By being restored, or by making the earlier run's draws again.
bool passes_through(const Step& first, const Item& item, const States& states) {
  const auto is_reached = [&](const CallPrint& call) {
    return call.draw && call.draw->generator == item.name && states.contains(call.draw->before);
  };
  return states.contains(item.before->hash) || states.contains(latest(&item)->hash) ||
         std::ranges::any_of(first.calls, is_reached);
}

// A draw of initial weights that uses up numbers of the restored state.
const CallPrint* initialisation_after(const Seam& seam, const Step& first, std::string_view name,
                                      const States& states) {
  bool is_restored = false;
  const CallPrint* found = nullptr;
  for (const CallPrint& call : first.calls) {
    if (!call.draw || call.draw->generator != name) continue;
    if (states.contains(call.draw->before)) {
      is_restored = true;
      found = nullptr;
    }
    const bool recurs = seam.earlier.use_of(name).later_draws.contains(call.operation) ||
                        seam.later.use_of(name).later_draws.contains(call.operation);
    if (is_restored && found == nullptr && draws_weights(call) && !recurs) found = &call;
  }
  return found;
}

// A DataLoader's draw that follows the checkpoint, as a validation's may. It counts if the runs
// take more seeds between any two other passes than they do here.
const CallPrint* skipped_draw(const Seam& seam, const Step& first, const Item& item) {
  if (seam.closing == nullptr) return nullptr;
  const auto is_seed = [&](const CallPrint& call) {
    return call.draw && call.draw->generator == item.name && draws_a_seed(call);
  };
  const auto is_next = [&](const CallPrint& call) {
    return is_seed(call) && call.draw->before == item.before->hash;
  };
  const auto& closing = seam.closing->calls;
  const auto skipped = std::ranges::find_if(closing, is_next);
  const auto resumed = std::ranges::find_if(first.calls, is_next);
  if (skipped == closing.end() || resumed == first.calls.end()) return nullptr;
  const std::int64_t seeds = std::count_if(closing.begin(), skipped, is_seed) +
                             std::count_if(resumed, first.calls.end(), is_seed);
  const auto before = seam.earlier.use_of(item.name).seeds_between_passes;
  const auto after = seam.later.use_of(item.name).seeds_between_passes;
  const bool is_short =
      (before || after) && (!before || seeds < *before) && (!after || seeds < *after);
  return is_short ? &*skipped : nullptr;
}

std::optional<Difference> difference_across(const Seam& seam, const Items& items,
                                            std::size_t later) {
  const Item& item = *items[later];
  const Step& first = *seam.steps[later];
  const std::string what = generator_text(item.name);
  const States states = last_states(seam, *items[1 - later]);
  Difference difference = state_difference(
      "rng-state", {spot_of(*seam.steps[0], items[0]), spot_of(*seam.steps[1], items[1])}, later);
  difference.tensor = item.name;
  difference.remedy = restoring_remedy(item.name);
  if (!item.before) {
    // A snapshot's can only be seen to start again.
    const Reading* start = latest(find_item(seam.earlier.start(), Role::generator, item.name));
    const std::uint64_t state = latest(&item)->hash;
    if (start == nullptr || start->hash != state || states.contains(state)) return std::nullopt;
    difference.detail = fmt::format("{} starts {} again from its seed.", kSideNames[later], what);
    return difference;
  }
  if (const CallPrint* skipped = skipped_draw(seam, first, item)) {
    difference.spots[1 - later] = spot_of(*seam.closing, *skipped);
    difference.detail = fmt::format(
        "{} restores {} as it was before {}, where a DataLoader draws from it between two epochs.",
        kSideNames[later], what, line_text(difference.spots[1 - later]));
    difference.remedy = "Save the checkpoint after that line, at the very end of the epoch.";
    return difference;
  }
  if (passes_through(first, item, states)) {
    const CallPrint* extra = initialisation_after(seam, first, item.name, states);
    if (extra == nullptr) return std::nullopt;
    difference.spots[later] = spot_of(first, *extra);
    difference.operation = extra->operation;
    difference.detail = fmt::format(
        "{} restores {}, and then draws initial weights from it, which shifts every later draw.",
        kSideNames[later], what);
    return difference;
  }
  difference.detail = fmt::format(
      "The training draws from {}, and {} does not resume with the state that {} left it in.", what,
      kSideNames[later], kSideNames[1 - later]);
  const History::Use& before = seam.earlier.use_of(item.name);
  // A Keras layer is seeded only as it is built or loaded.
  const bool is_a_layers = item.name.ends_with("/seed") && !before.is_reseeded;
  if (!is_seeded(item) || is_a_layers || before.seeded_states.contains(item.before->hash))
    return difference;
  // A program that seeds each epoch afresh has no state to hand over.
  if (before.is_reseeded || seam.later.use_of(item.name).is_reseeded) return std::nullopt;
  difference.verdict = Verdict::unproven;
  difference.cause.clear();
  difference.detail += " It has a new seed, as an unbroken run may or may not have at this point.";
  difference.remedy = kCompareWithUnbroken;
  return difference;
}

}  // namespace

void compare_generators_across(Ledger& ledger, const Seam& seam, bool is_resized) {
  const std::size_t later = *ledger.resumed;
  for (const Items& items : items_of(seam.steps, Role::generator)) {
    if (latest(items[1 - later]) == nullptr || latest(items[later]) == nullptr) continue;
    const std::string_view name = items[later]->name;
    if (!seam.earlier.use_of(name).is_drawn_from && !seam.later.use_of(name).is_drawn_from)
      continue;
    ++ledger.compared().items;
    std::optional<Difference> difference = difference_across(seam, items, later);
    if (difference && is_resized) {
      ledger.set_aside("no-effect", difference->detail +
                                        " With another batch size, its draws "
                                        "could not have been the same anyway.");
    } else if (difference) {
      ledger.add(fmt::format("generator {}", name), std::move(*difference));
    }
  }
}

}  // namespace samebits::diff
