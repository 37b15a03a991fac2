#include "diff/part_comparison.h"

#include <fmt/format.h>

#include "diff/arithmetic.h"
#include "diff/batch_move.h"
#include "diff/batches.h"
#include "diff/calls.h"
#include "diff/carried.h"
#include "diff/drift.h"
#include "diff/lining.h"
#include "diff/schedule.h"
#include "diff/snapshots.h"
#include "diff/state_only.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

class PartComparison {
 public:
  explicit PartComparison(const Both<Side>& sides) : ledger_(sides) {
    for (const std::size_t side : {0, 1}) {
      readers_[side] = sides[side].trace->read(sides[side].part->part.id);
      advance(side);
    }
  }

  Outcome run() && {
    const Lining lining = line_up(ledger_.sides);
    ledger_.resumed = lining.resumed;
    if (!lining.resumed || !resume(lining)) compare_shared_steps();
    generators_.finish();
    carried_.finish();
    schedules_.finish();
    const Compared& compared = ledger_.compared();
    if (compared.calls == 0 && compared.items == 0) {
      ledger_.add("nothing",
                  {.detail = "The runs have no call and no state in common, so nothing "
                             "was compared.",
                   .remedy = "Record the same program on both sides, for one step at least."});
    }
    return std::move(ledger_.outcome);
  }

 private:
  void advance(std::size_t side) {
    current_[side] = readers_[side]->next();
    if (!current_[side]) return;
    for (const record::Gap& gap : current_[side]->gaps) {
      ledger_.note_unread(fmt::format("{} in {}: {}", gap.kind, kSideNames[side], gap.name));
    }
  }

  [[nodiscard]] bool has_step(std::size_t side) const {
    return current_[side] && !current_[side]->closing;
  }

  // Moves past a step that has no counterpart, and returns it.
  Step pass_over(std::size_t side) {
    Step step = std::move(*current_[side]);
    for (const CallPrint& call : step.calls) {
      if (!is_fault(step.judgement(call))) continue;
      set_fault_aside(ledger_, step, call, side, "outside the steps that were compared");
    }
    advance(side);
    return step;
  }

  // Brings the earlier run to where the other begins. Returns whether all has then been compared.
  bool resume(const Lining& lining) {
    const std::size_t later = *lining.resumed;
    const std::size_t earlier = 1 - later;
    Both<History> histories;
    while (histories[earlier].steps() < lining.skipped) histories[earlier].add(pass_over(earlier));
    if (is_snapshot(histories[earlier].end())) carried_.follow(histories[earlier].end(), earlier);
    ledger_.compared().lining =
        fmt::format("{} resumes after {}'s step {}, going by {}.", kSideNames[later],
                    kSideNames[earlier], lining.skipped, lining.evidence);
    const std::int64_t size = current_[later]->samples;
    bool is_resized = size > 0 && histories[earlier].batch_size() > 0 &&
                      !histories[earlier].had_batch_of(size) &&
                      !histories[earlier].has_batch_size_varied() &&
                      !(has_step(earlier) && current_[earlier]->samples == size);
    if (has_step(earlier) && !is_resized) return false;

    std::optional<Step> closing;
    if (current_[earlier] && !has_step(earlier)) {
      histories[earlier].add(closing.emplace(pass_over(earlier)));
    }
    while (current_[later]) histories[later].add(pass_over(later));
    // It may have resumed at an epoch's last, smaller batch.
    is_resized = is_resized && (size > histories[earlier].batch_size() ||
                                histories[later].batch_size() != histories[earlier].batch_size());
    Steps ends{};
    ends[earlier] = &histories[earlier].end();
    ends[later] = &histories[later].start();
    ledger_.compared().first_steps = {ends[0]->number, ends[1]->number};
    ledger_.compared().lining +=
        " They share no step, so only the state that was handed over is compared.";
    const Seam seam{ends, closing ? &*closing : nullptr, histories[earlier], histories[later]};
    carried_.compare_across(seam, is_resized);
    if (is_resized) {
      compare_batch_move(ledger_, seam);
    } else {
      compare_schedules_across(ledger_, seam);
    }
    compare_generators_across(ledger_, seam, is_resized);
    if (!is_resized) compare_batches_across(ledger_, seam);
    return true;
  }

  void compare_shared_steps() {
    Compared& compared = ledger_.compared();
    while (current_[0] && current_[1] && has_step(0) == has_step(1)) {
      const Both<Step> pair{std::move(*current_[0]), std::move(*current_[1])};
      const Steps steps{&pair[0], &pair[1]};
      advance(0);
      advance(1);
      if (compared.steps == 0) compared.first_steps = {pair[0].number, pair[1].number};
      compare_step(steps);
      if (pair[0].closing) return;
      add_drift(compared, steps, !has_step(0) || !has_step(1));
      ++compared.steps;
    }
    for (const std::size_t side : {0, 1}) {
      std::size_t more = 0;
      while (current_[side]) more += pass_over(side).closing ? 0 : 1;
      if (more == 0) continue;
      if (side == ledger_.resumed) schedules_.enter_counts();
      ledger_.set_aside("stopped-earlier",
                        fmt::format("{} stopped earlier: {} took {} more.", kSideNames[1 - side],
                                    kSideNames[side], counted(more, "step")));
    }
  }

  // An update's rounding must not hide a difference in the gradients, which come before it.
  void compare_state_only(const Steps& steps) {
    generators_.begin_step(steps);
    generators_.compare_states();
    if (steps[0]->closing) return;
    carried_.compare(steps);
    schedules_.compare(steps);
    compare_batches(ledger_, generators_, steps);
    account_for_results(ledger_, generators_, steps, {Role::gradient, Role::loss, Role::buffer});
    CallWalk(ledger_, generators_, steps).walk();
    account_for_results(ledger_, generators_, steps,
                        {Role::optimizer_state, Role::parameter, Role::other});
  }

  void compare_step(const Steps& steps) {
    if (holds_state_only(steps)) return compare_state_only(steps);
    const auto compare_state = [&] {
      if (steps[0]->closing) return;
      carried_.compare(steps);
      schedules_.compare(steps);
    };
    // A run's first calls make its state. After that, a step's state comes before its calls.
    const bool is_start = ledger_.is_first_step() && !ledger_.resumed;
    generators_.begin_step(steps);
    if (!is_start) compare_state();
    carried_.wake(steps);
    CallWalk calls(ledger_, generators_, steps);
    calls.walk();
    generators_.compare_states();
    if (is_start) compare_state();
    compare_batches(ledger_, generators_, steps);
    const Items left = CarriedState::first_left_different(steps);
    if (left[0] == nullptr && (!calls.saw_unexplained() || ledger_.is_resuming())) return;
    if (left[0] == nullptr && ledger_.resumed) {
      return ledger_.set_aside(
          "no-effect",
          "Some values differ that the training does not use, such as a running sum of losses.");
    }
    calls.account_for(left);
  }

  Ledger ledger_;
  Generators generators_{ledger_};
  CarriedState carried_{ledger_, generators_};
  Schedules schedules_{ledger_};
  Both<std::unique_ptr<record::StepReader>> readers_;
  Both<std::optional<Step>> current_;
};

}  // namespace

Outcome compare_parts(const Both<Side>& sides) { return PartComparison(sides).run(); }

}  // namespace samebits::diff
