#include "diff/carried.h"

#include <fmt/format.h>

#include <algorithm>

#include "diff/snapshots.h"

namespace samebits::diff {
namespace {

constexpr std::array kCarried{Role::parameter, Role::buffer, Role::optimizer_state};

const Reading* as_found(const Item* item) {
  return item == nullptr || !item->before ? nullptr : &*item->before;
}

// State that is made on first use starts as zeros.
bool are_same(Role role, const Both<const Reading*>& readings) {
  if (readings[0] != nullptr && readings[1] != nullptr) {
    return readings[0]->hash == readings[1]->hash;
  }
  return role != Role::optimizer_state || (is_blank(readings[0]) && is_blank(readings[1]));
}

bool are_unrelated(const Both<const Reading*>& readings) {
  if (readings[0] == nullptr || readings[1] == nullptr) return true;
  // A single number may be anywhere after drift, unless it counts.
  if (const auto a = readings[0]->number, b = readings[1]->number; a && b) {
    return *a != *b && *a == std::trunc(*a) && *b == std::trunc(*b);
  }
  return relative_distance(*readings[0], *readings[1]).value_or(0) >= kUnrelated;
}

bool is_unused(const Items& items) {
  return std::ranges::none_of(items,
                              [](const Item* item) { return item != nullptr && item->used; });
}

// Where both programs write to a parameter between steps, as by clipping it, the drift may decide
// whether that changes it.
bool is_written_unseen(const Steps& steps, const Item& item) {
  const auto writes = [&](const Step* step) {
    return std::ranges::any_of(step->calls, [&](const CallPrint& call) {
      return call.phase == record::Phase::forward &&
             std::ranges::count(step->outputs(call), item.name, &TensorPrint::name) > 0;
    });
  };
  return !steps[0]->calls.empty() && !(writes(steps[0]) && writes(steps[1]));
}

// "ema" for "ema/fc.weight". The main model's tensors have no prefix.
std::string model_of(std::string_view name) {
  const std::size_t end = name.find('/');
  return std::string(name.substr(0, end == std::string_view::npos ? 0 : end));
}

}  // namespace

void CarriedState::compare(const Steps& steps) {
  if (is_snapshot(*steps[0]) || is_snapshot(*steps[1])) {
    compare_snapshots(steps);
  } else {
    for (const Role role : kCarried) compare_role(steps, role);
  }
  for (const std::size_t side : {0, 1}) follow(*steps[side], side);
}

void CarriedState::follow(const Step& step, std::size_t side) {
  for (const Item& item : step.items) {
    if (!item.after || std::ranges::count(kCarried, item.role) == 0) continue;
    auto& left = left_[side][item.role];
    const auto known = left.find(item.name);
    (known != left.end() ? known->second : left[std::string(item.name)]) = *item.after;
  }
}

std::vector<Found> CarriedState::far_in_snapshots(const Steps& steps, Role role) {
  std::vector<Found> far;
  for (const Items& items : items_of(steps, role)) {
    const Found found{items, {latest(items[0]), latest(items[1])}};
    if (found.readings[0] == nullptr || found.readings[1] == nullptr) continue;
    ++ledger_.compared().items;
    if (!are_near(*found.readings[0], *found.readings[1])) far.push_back(found);
  }
  return far;
}

void CarriedState::compare_snapshots(const Steps& steps) {
  const bool is_early = ledger_.is_first_step() || !ledger_.has_diverged;
  const std::size_t blamed = ledger_.resumed.value_or(1);
  for (const Role role : kCarried) {
    const std::vector<Found> far = far_in_snapshots(steps, role);
    if (!is_early || far.empty() ||
        !began_otherwise(steps, role, blamed, left_[1 - blamed][role])) {
      continue;
    }
    ledger_.has_diverged = true;
    const bool is_start = ledger_.is_first_step() && !ledger_.resumed;
    if (!is_start || !generators_.explain(Effect::anything)) enter(steps, role, far, blamed);
  }
}

void CarriedState::compare_role(const Steps& steps, Role role) {
  std::vector<Found> roots;
  std::size_t blamed = ledger_.resumed.value_or(1);
  bool differs = false;
  std::map<std::string, std::vector<Found>> unused;
  for (const Items& items : items_of(steps, role)) {
    const Found found{items, {as_found(items[0]), as_found(items[1])}};
    if (items[0] != nullptr && items[1] != nullptr) ++ledger_.compared().items;
    if (are_same(role, found.readings)) continue;
    if (is_unused(items)) {
      if (ledger_.is_resuming() && found.readings[0] != nullptr && found.readings[1] != nullptr) {
        unused[model_of(items[0]->name)].push_back(found);
      }
    } else if (ledger_.is_first_step()) {
      if (is_root_at_start(role, found)) roots.push_back(found);
      differs = differs || !ledger_.outcome.differences.empty();
    } else if (role == Role::optimizer_state && ledger_.resumed && is_first_seen(role, items)) {
      if (is_root_at_start(role, found)) roots.push_back(found);  // a second optimizer's
    } else if (const std::optional<std::size_t> side = side_that_jumped(steps, role, found)) {
      roots.push_back(found);
      blamed = *side;
    }
  }
  drop_strays(role, steps, roots);
  if (!roots.empty()) enter(steps, role, roots, blamed);
  ledger_.has_diverged = ledger_.has_diverged || differs || !roots.empty();
  for (const auto& [model, lost] : unused) {
    Dormant& dormant =
        dormant_.try_emplace(model, lost_state_difference(ledger_, steps, role, lost, blamed))
            .first->second;
    for (const Found& found : lost) dormant.hashes.insert(found.readings[*ledger_.resumed]->hash);
  }
}

bool CarriedState::is_first_seen(Role role, const Items& items) const {
  const Item* item = items[*ledger_.resumed];
  const auto& left = left_[*ledger_.resumed];
  return item != nullptr && (!left.contains(role) || !left.at(role).contains(item->name));
}

void CarriedState::wake(const Steps& steps) {
  if (dormant_.empty() || ledger_.is_first_step()) return;
  const Step& step = *steps[*ledger_.resumed];
  for (const CallPrint& call : step.calls) {
    for (const TensorPrint& input : step.inputs(call)) {
      if (call.moves || input.name.empty()) continue;
      const auto found = dormant_.find(model_of(input.name));
      if (found == dormant_.end() || !found->second.hashes.contains(input.hash)) continue;
      ledger_.add("model " + found->first, std::move(found->second.difference));
      ledger_.has_diverged = true;
      dormant_.erase(found);
    }
  }
}

void CarriedState::finish() {
  for (const auto& [model, dormant] : dormant_) {
    ledger_.set_aside(
        "no-effect",
        fmt::format("The runs differ in `{}`, but no call was seen to compute with it.",
                    dormant.difference.tensor));
  }
}

// A step finds what the one before left. If only one side's does not, something was lost there.
std::optional<std::size_t> CarriedState::side_that_jumped(const Steps& steps, Role role,
                                                          const Found& found) const {
  Both<bool> jumped{};
  Both<bool> far{};
  for (const std::size_t side : {0, 1}) {
    const auto of_role = left_[side].find(role);
    if (of_role == left_[side].end() || found.items[side] == nullptr) continue;
    const auto left = of_role->second.find(found.items[side]->name);
    if (left == of_role->second.end()) continue;
    const Both<const Reading*> readings{&left->second, found.readings[side]};
    jumped[side] = !are_same(role, readings);
    far[side] = jumped[side] && are_unrelated(readings);
  }
  // An averaged model moves between steps on both sides, but not back to initial weights.
  if (role == Role::parameter && jumped[0] && jumped[1]) {
    const bool is_a_initial = is_initial(*steps[0], found.items[0]);
    if (is_a_initial != is_initial(*steps[1], found.items[1])) return is_a_initial ? 0 : 1;
  }
  if (jumped[0] == jumped[1]) return std::nullopt;
  const std::size_t side = jumped[0] ? 0 : 1;
  const bool is_root = far[side] || !ledger_.has_diverged ||
                       (role == Role::parameter && is_written_unseen(steps, *found.items[side]));
  return is_root ? std::optional(side) : std::nullopt;
}

bool CarriedState::is_root_at_start(Role role, const Found& found) {
  const auto [a, b] = found.readings;
  if (a == nullptr || b == nullptr) return true;
  // Another history spoils all state a little, and is one root.
  if (role != Role::parameter && ledger_.has("carried 0")) return are_unrelated(found.readings);
  if (ledger_.resumed) return true;
  const bool same_recipe = a->recipe == b->recipe && a->recipe != 0;
  if (ledger_.has_rounded && (same_recipe || are_near(*a, *b))) return false;
  if (found.items[0]->form != found.items[1]->form || are_near(*a, *b)) return true;
  const bool is_drawn = found.items[0]->descent.drawn || found.items[1]->descent.drawn;
  return !generators_.explain(is_drawn         ? Effect::drawn_tensor
                              : a->recipe == 0 ? Effect::anything
                                               : Effect::number);
}

void CarriedState::compare_across(const Seam& seam, bool but_counts) {
  const Steps& steps = seam.steps;
  const std::size_t later = *ledger_.resumed;
  if (is_snapshot(*steps[later])) {
    for (const Role role : kCarried) {
      const std::vector<Found> far = far_in_snapshots(steps, role);
      if (!far.empty() && began_afresh(steps, role, later, seam.earlier.start()))
        enter(steps, role, far, later);
    }
    return ledger_.note_unread(fmt::format(
        "exactly what {} loaded: its first snapshot follows a step that {} did not take",
        kSideNames[later], kSideNames[1 - later]));
  }
  for (const Role role : kCarried) {
    std::vector<Found> roots;
    for (const Items& items : items_of(steps, role)) {
      Found found{items, {}};
      found.readings[later] = as_found(items[later]);
      found.readings[1 - later] = latest(items[1 - later]);
      if (items[0] != nullptr && items[1] != nullptr) ++ledger_.compared().items;
      if (but_counts && role == Role::optimizer_state && number_in(found.readings[later])) continue;
      if (is_lost_across(seam, role, found)) roots.push_back(found);
    }
    drop_strays(role, steps, roots);
    if (!roots.empty()) enter(steps, role, roots, later);
  }
}

bool CarriedState::is_lost_across(const Seam& seam, Role role, const Found& found) {
  const std::size_t later = *ledger_.resumed;
  const Item* item = found.items[later];
  // The resumed run may have stopped before a second optimizer's turn.
  if (item == nullptr || are_same(role, found.readings)) return false;
  if (is_unused(found.items) && !seam.earlier.computed_with(item->name)) return false;
  // The program may change it between its last step and the checkpoint, as by clipping.
  const Reading* end =
      seam.closing == nullptr ? nullptr : latest(find_item(*seam.closing, role, item->name));
  if (end != nullptr && are_same(role, {end, found.readings[later]})) return false;
  return is_root_at_start(role, found);
}

// After another history a few tensors may be unrelated, but a load that fails loses most of a kind.
void CarriedState::drop_strays(Role role, const Steps& steps, std::vector<Found>& roots) const {
  if (role == Role::parameter || !ledger_.has("carried 0")) return;
  const auto all = static_cast<std::size_t>(std::ranges::count(steps[0]->items, role, &Item::role));
  if (4 * roots.size() > all) return;
  std::erase_if(roots, [](const Found& root) {
    return !is_blank(root.readings[0]) && !is_blank(root.readings[1]);
  });
}

void CarriedState::enter(const Steps& steps, Role role, const std::vector<Found>& roots,
                         std::size_t blamed) {
  Difference difference = lost_state_difference(ledger_, steps, role, roots, blamed);
  // A model that was not loaded lacks its buffers too.
  for (Difference& model : ledger_.outcome.differences) {
    if (role == Role::buffer && model.cause == "parameters" && ledger_.has("carried 0") &&
        model.spots[blamed].step == steps[blamed]->number) {
      model.more_tensors.push_back(std::move(difference.tensor));
      std::ranges::move(difference.more_tensors, std::back_inserter(model.more_tensors));
      return;
    }
  }
  ledger_.add(fmt::format("carried {}", static_cast<int>(role)), std::move(difference));
}

Items CarriedState::first_left_different(const Steps& steps) {
  if (steps[0]->closing) return {};  // its state is the last step's, and that of unused models
  return first_different(steps,
                         {Role::gradient, Role::parameter, Role::buffer, Role::optimizer_state,
                          Role::loss, Role::other},
                         is_unused);
}

}  // namespace samebits::diff
