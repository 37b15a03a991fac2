#include "diff/lost_state.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/text.h"

namespace samebits::diff {
namespace {

constexpr std::size_t kMostNames = 1000;

std::string remedy_for(Role role, bool resumed) {
  if (role == Role::optimizer_state) {
    return "Save the optimizer's state in the checkpoint, and load it once the optimizer is built: "
           "optimizer.load_state_dict in PyTorch, a checkpoint that holds the optimizer in Keras.";
  }
  if (!resumed) return "Start both runs from the same weights: one seed, or one checkpoint.";
  return role == Role::buffer
             ? "Save and load the model's whole state, such as state_dict(). Its parameters alone "
               "lack buffers such as batch norm's statistics."
             : "Load the whole checkpoint into the model, in the format that it was trained in.";
}

// Most, since Adam blows up the noise in a gradient that should be zero, as a bias's before a norm.
// A checkpoint that other arithmetic made may have drifted far, but it holds no initial weights.
bool may_have_drifted(const Ledger& ledger, const Steps& steps, const std::vector<Found>& roots) {
  const auto is_unloaded = [&](const Found& root) {
    return is_initial(*steps[*ledger.resumed], root.items[*ledger.resumed]);
  };
  if (ledger.resumed && std::ranges::any_of(roots, is_unloaded)) return false;
  const auto arithmetic_of = [&](std::size_t side) {
    const record::Heading& heading = ledger.sides[side].trace->heading;
    Facts environment = heading.environment;
    environment.erase("PYTHONHASHSEED");
    return std::pair(heading.machine, environment);
  };
  const bool may_be_far = ledger.resumed && arithmetic_of(0) != arithmetic_of(1);
  const auto close = std::ranges::count_if(roots, [&](const Found& root) {
    const auto [a, b] = root.readings;
    return a != nullptr && b != nullptr &&
           relative_distance(*a, *b).value_or(1) <= (may_be_far ? kUnrelated : kNear);
  });
  return 2 * static_cast<std::size_t>(close) > roots.size();
}

}  // namespace

bool is_blank(const Reading* reading) {
  return reading == nullptr || (reading->sketch && reading->sketch->norm == 0) ||
         reading->number == 0.0;
}

bool is_initial(const Step& step, const Item* item) {
  if (item == nullptr || !item->before) return false;
  return std::ranges::any_of(step.calls, [&](const CallPrint& call) {
    return call.draw &&
           std::ranges::count(step.outputs(call), item->before->hash, &TensorPrint::hash) > 0;
  });
}

Difference lost_state_difference(const Ledger& ledger, const Steps& steps, Role role,
                                 const std::vector<Found>& roots, std::size_t blamed) {
  const Items& first = roots.front().items;
  Difference difference =
      state_difference(role == Role::optimizer_state ? "optimizer-state" : "parameters",
                       {spot_of(*steps[0], first[0]), spot_of(*steps[1], first[1])}, blamed);
  for (const Found& root : roots) {
    std::string name((root.items[0] != nullptr ? root.items[0] : root.items[1])->name);
    if (difference.tensor.empty()) {
      difference.tensor = std::move(name);
    } else if (difference.more_tensors.size() < kMostNames) {
      difference.more_tensors.push_back(std::move(name));
    }
  }
  const auto all = [&](auto holds) { return std::ranges::all_of(roots, holds); };
  if (all([&](const Found& root) { return is_blank(root.readings[1 - blamed]); })) {
    difference.blamed = blamed = 1 - blamed;
  }
  const std::string what = counted(roots.size(), role == Role::parameter ? "parameter"
                                                 : role == Role::buffer  ? "buffer"
                                                                         : "optimizer tensor");
  const bool is_lost = all([&](const Found& root) { return is_blank(root.readings[blamed]); });
  difference.detail = fmt::format("{} begins this step with {} {}.", kSideNames[blamed],
                                  is_lost ? "nothing, or zeros, for" : "other values in", what);
  difference.remedy = remedy_for(role, ledger.resumed || !ledger.is_first_step());
  if (role == Role::parameter && ledger.is_first_step() && may_have_drifted(ledger, steps, roots)) {
    difference.verdict = Verdict::unproven;
    difference.cause.clear();
    difference.from_unseen = true;
    difference.detail +=
        " They are close, as after rounding, but neither trace shows what made them differ.";
    difference.remedy = "Start both from one checkpoint, or record the runs that made theirs.";
  }
  return difference;
}

std::optional<Difference> lost_tensor(const Ledger& ledger, const Steps& steps,
                                      const Calls& calls) {
  const std::size_t later = *ledger.resumed;
  const auto kept = steps[1 - later]->inputs(*calls[1 - later]);
  const auto found = steps[later]->inputs(*calls[later]);
  for (std::size_t i = 0; i < std::min(kept.size(), found.size()); ++i) {
    // A single number is more likely to be a sum of losses, kept for printing.
    const bool has_extents = kept[i].form.find(' ') != std::string_view::npos;
    if (!kept[i].descent.learned || found[i].descent != record::Descent() || !has_extents ||
        (!found[i].name.empty() &&
         find_item(*steps[later], Role::batch, found[i].name) == nullptr) ||
        kept[i].hash == found[i].hash) {
      continue;
    }
    const bool follows_backward =
        std::any_of(steps[later]->calls.data(), calls[later],
                    [](const CallPrint& call) { return call.phase == record::Phase::backward; });
    Difference difference =
        state_difference(follows_backward ? "optimizer-state" : "parameters",
                         {spot_of(*steps[0], *calls[0]), spot_of(*steps[1], *calls[1])}, later);
    difference.operation = calls[later]->operation;
    difference.tensor = fmt::format("an input, {}", found[i].form);
    difference.detail =
        fmt::format("{} has carried this tensor through its training, and {} starts it afresh.",
                    kSideNames[1 - later], kSideNames[later]);
    difference.remedy = "Save it in the checkpoint, and restore it.";
    return difference;
  }
  return std::nullopt;
}

}  // namespace samebits::diff
