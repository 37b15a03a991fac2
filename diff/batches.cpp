#include "diff/batches.h"

#include <fmt/format.h>

#include <algorithm>

namespace samebits::diff {
namespace {

bool descends_from_arithmetic(const Ledger& ledger, const Items& items) {
  const Reading& a = *earliest(items[0]);
  const Reading& b = *earliest(items[1]);
  if (a.recipe == b.recipe && a.recipe != 0) return true;
  if (!ledger.has_rounded && !ledger.has_diverged) return false;
  // A few numbers that were equal at first, such as a loss's weights, may follow the drift.
  const bool is_few = !a.sketch && items[0]->form.find("float") != std::string_view::npos;
  return are_near(a, b) || (is_few && !ledger.is_first_step());
}

// State that a program carries in a plain tensor comes from outside in a resumed run's first step,
// and shifts the names after it. So of the longer batch, what has no equal in form is left out.
std::vector<Items> batches_of(const Steps& steps) {
  Both<std::vector<const Item*>> own;
  for (const std::size_t side : {0, 1}) {
    for (const Item& item : steps[side]->items) {
      if (item.role == Role::batch) own[side].push_back(&item);
    }
  }
  if (own[0].size() == own[1].size()) return items_of(steps, Role::batch);
  const std::size_t longer = own[0].size() > own[1].size() ? 0 : 1;
  std::size_t spare = own[longer].size() - own[1 - longer].size();
  std::vector<Items> pairs;
  auto next = own[longer].begin();
  for (const Item* item : own[1 - longer]) {
    for (; spare > 0 && (*next)->form != item->form; --spare) ++next;
    Items& pair = pairs.emplace_back();
    pair[longer] = *next++;
    pair[1 - longer] = item;
  }
  return pairs;
}

// Where an earlier tensor of the batch agrees, a host generator that merely differs is not believed
// to have shuffled. One that was seen to shuffle is, since that tensor may be a constant.
bool is_explained(Generators& generators, const Item& item, bool others_agree) {
  if (item.descent.drawn) {
    return generators.explain(Effect::data) || generators.explain(Effect::drawn_tensor);
  }
  if (!others_agree) return generators.explain(Effect::data);
  return generators.explain(Effect::order) ||
         (item.descent.outside && generators.explain(Effect::number));
}

Difference batch_difference(const Ledger& ledger, const Steps& steps, const Items& items,
                            bool others_agree) {
  Difference difference =
      state_difference("data", {spot_of(*steps[0], items[0]), spot_of(*steps[1], items[1])},
                       ledger.resumed.value_or(1));
  difference.tensor = items[0]->name;
  if (items[0]->form != items[1]->form) {
    difference.detail =
        fmt::format("The batch has {} in A and {} in B.", items[0]->form, items[1]->form);
    difference.remedy = "Give both runs the same data, in the same format.";
  } else if (are_near(*earliest(items[0]), *earliest(items[1]))) {
    difference.verdict = Verdict::unproven;
    difference.cause.clear();
    difference.from_unseen = true;
    difference.detail =
        "The batches differ slightly, as if by rounding, in arithmetic that was not seen.";
    difference.remedy = "Prepare the data once, and give both runs that file.";
  } else {
    difference.detail =
        fmt::format("The batch differs in this tensor, {}{}, and no generator explains that.",
                    items[0]->form, others_agree ? ", though not in the one before it" : "");
    difference.remedy =
        ledger.resumed && !others_agree
            ? "Resume the data where it stopped: save the epoch and the place within it. If that "
              "is done, look for an order that varies, as of a set or a folder's files."
            : "Look for an order that varies from run to run, as of a set of strings or a folder's "
              "files, and use sorted(). Else the runs read different files.";
  }
  return difference;
}

}  // namespace

void compare_batches(Ledger& ledger, Generators& generators, const Steps& steps) {
  const Both<std::int64_t> samples{steps[0]->samples, steps[1]->samples};
  bool others_agree = false;
  for (const Items& items : batches_of(steps)) {
    if (earliest(items[0]) == nullptr || earliest(items[1]) == nullptr) continue;
    ++ledger.compared().items;
    if (earliest(items[0])->hash == earliest(items[1])->hash) {
      others_agree = true;
      continue;
    }
    if (descends_from_arithmetic(ledger, items)) {
      ledger.has_diverged = ledger.has_diverged || ledger.has_rounded;
      others_agree = others_agree || earliest(items[0])->sketch.has_value();
      continue;
    }
    ledger.has_diverged = true;
    if (ledger.has_cause("program") && items[0]->form != items[1]->form) return;
    if (is_explained(generators, *items[0], others_agree)) return;
    const bool resized = samples[0] != samples[1] && samples[0] > 0 && samples[1] > 0;
    return ledger.add("data", resized ? batch_size_difference(steps, samples)
                                      : batch_difference(ledger, steps, items, others_agree));
  }
}

Difference batch_size_difference(const Steps& steps, const Both<std::int64_t>& samples) {
  const Items items{first_item(*steps[0], Role::batch), first_item(*steps[1], Role::batch)};
  Difference difference =
      state_difference("data", {spot_of(*steps[0], items[0]), spot_of(*steps[1], items[1])}, 1);
  if (items[1] != nullptr) difference.tensor = items[1]->name;
  difference.detail = fmt::format("A's step has {} samples, and B's {}.", samples[0], samples[1]);
  difference.remedy =
      "Runs with other batches cannot agree bit for bit. If you want that, use one "
      "batch size, and resume the data where it stopped.";
  return difference;
}

}  // namespace samebits::diff
