#include "diff/state_only.h"

#include <fmt/format.h>

#include <algorithm>

#include "diff/settings.h"
#include "diff/snapshots.h"

namespace samebits::diff {
namespace {

constexpr std::size_t kMostSettingsShown = 6;
// Of state, which one step moves little: a few units in float32's last place.
constexpr double kLastBits = 0x1p-21;

Difference unsettled(const Ledger& ledger, const Steps& steps, const Item& item,
                     std::optional<double> distance) {
  Difference difference{.spots = {spot_of(*steps[0], nullptr), spot_of(*steps[1], nullptr)},
                        .tensor = std::string(item.name),
                        .from_unseen = true};
  difference.detail =
      fmt::format("Nothing that was recorded explains why the {} differ",
                  item.role == Role::gradient ? "gradients" : "results of this step");
  if (distance) {
    difference.detail += fmt::format(", by {:.1e} of their norm", *distance);
    difference.figures["distance"] = fmt::format("{:.1e}", *distance);
  }
  difference.detail +=
      ". These traces hold state and not operations, so no `record --judge` can tell rounding "
      "from a fault.";
  const std::vector<SettingChange> changes = differing_settings(
      {Setup{&ledger.sides[0].trace->heading, {}}, Setup{&ledger.sides[1].trace->heading, {}}});
  if (!changes.empty()) {
    difference.detail +=
        fmt::format(" Settings, from A to B: {}.", changes_text(changes, kMostSettingsShown));
  }
  difference.remedy =
      distance.value_or(0) > kNear
          ? "That is much for rounding. Look for a change to the model or the loss, or for data or "
            "a generator that was not recorded, and give it to samebits.snapshot."
          : "Run both with the same library, instruction set and thread count. If they then "
            "agree, that setting is the cause.";
  return difference;
}

}  // namespace

bool holds_state_only(const Steps& steps) {
  return std::ranges::all_of(steps, [](const Step* step) {
    return std::ranges::all_of(
        step->calls, [](const CallPrint& call) { return call.phase == record::Phase::optimizer; });
  });
}

void account_for_results(Ledger& ledger, Generators& generators, const Steps& steps,
                         std::initializer_list<Role> roles) {
  const Items items = steps[0]->closing ? Items{} : first_different(steps, roles);
  if (items[0] == nullptr) return;
  const std::optional<double> distance = distance_in(steps, items[0]->role);
  // A framework's generator is taken to reach the training if the step drew from it, and so is any
  // in a loop of the user's own. But other draws change more than the last bits.
  const Effect effect = is_snapshot(*steps[0]) ? Effect::anything : Effect::drawn_tensor;
  const bool is_slight =
      distance.value_or(1) <= (items[0]->role == Role::gradient ? kNear : kLastBits);
  // Another count changes the update, also where no rate shows it.
  const bool had_diverged =
      std::exchange(ledger.has_diverged, true) || ledger.has_cause("schedule");
  if (!is_slight && generators.explain(effect)) return;
  if (had_diverged || (!is_slight && generators.explain(Effect::anything))) return;
  ledger.add("unseen", unsettled(ledger, steps, *items[0], distance));
}

}  // namespace samebits::diff
