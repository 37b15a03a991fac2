#include "diff/calls.h"

#include <fmt/format.h>

#include <algorithm>

#include "diff/arithmetic.h"
#include "diff/carried.h"
#include "diff/unseen.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

using record::Phase;

// Memory that nothing has written has no values to differ in.
bool are_equal(const TensorPrint& a, const TensorPrint& b) {
  return a.hash == b.hash || a.hash == 0 || b.hash == 0;
}

bool are_all_equal(std::span<const TensorPrint> a, std::span<const TensorPrint> b) {
  return std::ranges::equal(a, b, are_equal);
}

bool is_decided(const Judgement* judgement) {
  return judgement != nullptr && judgement->verdict != Verdict::unproven;
}

const CallPrint* last_draw(std::span<const CallPrint> calls) {
  const auto found = std::find_if(calls.rbegin(), calls.rend(),
                                  [](const CallPrint& call) { return call.draw.has_value(); });
  return found == calls.rend() ? nullptr : &*found;
}

}  // namespace

CallWalk::CallWalk(Ledger& ledger, Generators& generators, const Steps& steps)
    : ledger_(ledger),
      generators_(generators),
      steps_(steps),
      stretches_(align(steps)),
      unmatched_(steps, stretches_),
      trains_(ledger.sides[0].part->steps > 0 || ledger.sides[1].part->steps > 0) {}

void CallWalk::walk() {
  for (std::size_t i = 0; i < stretches_.size(); ++i) {
    const Stretch& stretch = stretches_[i];
    if (!stretch.unmatched[0].empty() || !stretch.unmatched[1].empty()) visit_unmatched(i);
    if (stretch.matched[0] != nullptr) visit_matched(stretch.matched);
  }
  ledger_.branches.end_step(steps_);
  if (steps_[0]->further_hash != steps_[1]->further_hash && !ledger_.is_resuming() &&
      ledger_.outcome.differences.empty()) {
    ledger_.add("further calls",
                {.spots = {spot_of(*steps_[0], nullptr), spot_of(*steps_[1], nullptr)},
                 .detail = fmt::format("The calls beyond this step's first {} differ. They share "
                                       "one hash.",
                                       with_commas(record::kMostCalls)),
                 .remedy = "End steps sooner, with samebits.snapshot."});
  }
}

void CallWalk::visit_unmatched(std::size_t index) {
  const Stretch& stretch = stretches_[index];
  Both<std::span<const CallPrint>> kernels;  // from the first to the last that does a shared job
  bool is_learned_job = false;
  for (const std::size_t side : {0, 1}) {
    for (const CallPrint& call : stretch.unmatched[side]) {
      if (unmatched_.bearing_of(side, call) != Bearing::other_kernel) {
        visit_extra(side, call, stretch);
        continue;
      }
      kernels[side] = {kernels[side].empty() ? &call : kernels[side].data(), &call + 1};
      is_learned_job = is_learned_job || (!call.moves && is_learned(*steps_[side], call));
      const Judgement* judgement = steps_[side]->judgement(call);
      if (is_fault(judgement) || (judgement != nullptr && judgement->requested())) {
        enter_fault(ledger_, *steps_[side], call, side);
      }
    }
  }
  const Calls draws{last_draw(kernels[0]), last_draw(kernels[1])};
  if (draws[0] != nullptr && draws[1] != nullptr) {
    drew_otherwise_ = true;
    if (generators_.compare(draws)) {
      visit_draws(draws, true);
    } else if (is_learned_job && generators_.explain(Effect::drawn_tensor)) {
      ledger_.has_diverged = true;
    }
  }
  if (is_learned_job && !ledger_.has_diverged) suspect_kernels(index, kernels);
}

void CallWalk::suspect_kernels(std::size_t index, Both<std::span<const CallPrint>> kernels) {
  // Where one side needs no call of its own for it, the next one does that work too.
  for (const std::size_t side : {0, 1}) {
    const CallPrint* near = stretches_[index].matched[side];
    if (near == nullptr && index > 0) near = stretches_[index - 1].matched[side];
    if (kernels[side].empty() && near != nullptr) kernels[side] = {near, 1};
  }
  if (kernels[0].empty() || kernels[1].empty()) return;
  Difference difference = arithmetic_difference(ledger_, steps_, kernels);
  if (!other_kernels_ || difference.gravity() > other_kernels_->gravity()) {
    other_kernels_ = std::move(difference);
  }
}

void CallWalk::visit_extra(std::size_t side, const CallPrint& call, const Stretch& stretch) {
  const Step& step = *steps_[side];
  if (call.draw) generators_.note_unmatched(side, call);
  if (unmatched_.bearing_of(side, call) == Bearing::trained) {
    if (is_fault(step.judgement(call))) enter_fault(ledger_, step, call, side);
    if (!std::exchange(has_extra_training_, true)) suspect_program(side, call, stretch);
    return;
  }
  if (is_fault(step.judgement(call))) {
    set_fault_aside(ledger_, step, call, side, "in a call that the other run does not make");
  }
  if (call.moves || ledger_.is_resuming() || has_extra_training_ || ledger_.has("program")) return;
  ledger_.set_aside("extra-operations",
                    fmt::format("Only {} makes some calls at {}.", kSideNames[side],
                                line_text(spot_of(step, call))));
}

void CallWalk::suspect_program(std::size_t side, const CallPrint& call, const Stretch& stretch) {
  changed_program_ = extra_call_difference(steps_, side, call, stretch.unmatched[1 - side]);
  if (!ledger_.has_diverged || ledger_.has("program")) return;
  changed_program_ = ledger_.branches.confirmed(steps_, call, *changed_program_);
  if (changed_program_) return;
  ledger_.set_aside(
      "extra-operations",
      fmt::format("In some steps only {} makes the calls at {}. They may follow values "
                  "that have drifted.",
                  kSideNames[side], line_text(spot_of(*steps_[side], call))));
}

// Of draws from one state. Two kernels may take different amounts from it, and so may one that
// rejects draws by values that have drifted.
void CallWalk::visit_draws(const Calls& calls, bool same_inputs) {
  const record::Draw& draw = *calls[0]->draw;
  if (draw.after == calls[1]->draw->after) return;
  if (!same_inputs && !ledger_.has_rounded && !ledger_.has_diverged) return;
  generators_.excuse(draw.generator);
  ledger_.note_unread(fmt::format("{} after A's step {}, where {} took other numbers from it",
                                  generator_text(draw.generator), steps_[0]->number,
                                  calls[0]->operation));
  if (!same_inputs) return;
  Difference difference = arithmetic_difference(ledger_, steps_, {{{calls[0], 1}, {calls[1], 1}}});
  if (difference.verdict == Verdict::rounding) difference.cause = "math-library";
  difference.detail +=
      " The kernels draw by different methods, and leave the generator in different states: every "
      "later mask and shuffle is as good as another seed's.";
  ledger_.add("draws", std::move(difference));
  ledger_.has_rounded = true;
}

void CallWalk::visit_matched(const Calls& calls) {
  const auto [a, b] = steps_;
  ++ledger_.compared().calls;
  if (is_decided(a->judgement(*calls[0])) && is_decided(b->judgement(*calls[1]))) {
    ++ledger_.compared().judged_calls;
  }
  const bool same_inputs = are_all_equal(a->inputs(*calls[0]), b->inputs(*calls[1]));
  const bool same_results = are_all_equal(a->outputs(*calls[0]), b->outputs(*calls[1]));
  const bool same_state = !calls[0]->draw || !calls[1]->draw || generators_.compare(calls);
  const bool learned = is_learned(*a, *calls[0]);
  const bool is_faulty = enter_faults(calls, same_results);
  if (same_results && (!calls[0]->draw || !calls[1]->draw)) return;
  // The unfused paths of an optimizer differ in an argument, and its options are state.
  const bool same_arguments =
      calls[0]->arguments == calls[1]->arguments || calls[0]->operation != calls[1]->operation;
  const bool same_forms = std::ranges::equal(a->outputs(*calls[0]), b->outputs(*calls[1]), {},
                                             &TensorPrint::form, &TensorPrint::form);
  if (calls[0]->draw && calls[1]->draw && same_state && same_arguments && same_forms) {
    drew_otherwise_ = drew_otherwise_ || !same_results;
    visit_draws(calls, same_inputs);
    if (calls[0]->draw->after != calls[1]->draw->after && same_inputs) return;
  }
  if (same_results) return;
  if (std::optional<Difference> formats = format_difference(steps_, calls)) {
    ledger_.add("program", *std::move(formats));
    ledger_.has_diverged = true;
    return;
  }
  if (!same_inputs) visit_inputs(calls);
  if (!same_arguments) visit_arguments(calls);
  if (!same_state && (any_learned(a->inputs(*calls[0])) || !trains_) &&
      generators_.explain(Effect::drawn_tensor)) {
    ledger_.has_diverged = true;
  }
  if (!same_inputs || !same_arguments || !same_state || !same_forms) return;
  if (calls[0]->phase == Phase::optimizer && ledger_.has_diverged) return;
  if (!is_faulty) {
    enter_arithmetic(arithmetic_difference(ledger_, steps_, {{{calls[0], 1}, {calls[1], 1}}}),
                     learned);
  }
  ledger_.has_rounded = true;
  if (any_learned(a->inputs(*calls[0]))) ledger_.has_diverged = true;
}

// Returns whether one accounts for different results.
bool CallWalk::enter_faults(const Calls& calls, bool same_results) {
  bool entered = false;
  for (const std::size_t side : {0, 1}) {
    const Judgement* own = steps_[side]->judgement(*calls[side]);
    const Judgement* other = steps_[1 - side]->judgement(*calls[1 - side]);
    if (own == nullptr) continue;
    if (!is_decided(own) && !same_results) {
      ledger_.note_unread(
          fmt::format("whether {} is right: no rule could decide", calls[side]->operation));
    }
    if (is_fault(own) && same_results) {
      set_fault_aside(ledger_, *steps_[side], *calls[side], side, "but both runs got those bits");
    } else if (is_fault(own) || (own->requested() && !same_results && other != nullptr &&
                                 (!other->requested() || !ledger_.has_rounded))) {
      enter_fault(ledger_, *steps_[side], *calls[side], side);
      entered = true;
    }
  }
  return entered;
}

// The first is a root. So is the first that reaches the training, unless it too is rounding.
void CallWalk::enter_arithmetic(Difference difference, bool is_learned) {
  if (!std::exchange(ledger_.has_rounded, true)) {
    ledger_.add("arithmetic", std::move(difference));
  } else if (is_learned && !ledger_.has_diverged && difference.verdict != Verdict::rounding &&
             ledger_.outcome.verdict() != Verdict::unproven) {
    ledger_.add("learned arithmetic", std::move(difference));
  }
}

void CallWalk::visit_arguments(const Calls& calls) {
  if (!takes_program_numbers(steps_, *calls[0])) return;
  if (!calls[0]->draw && unmatched_.is_among_other_kernels(*calls[0])) return;
  const bool feeds_training = any_learned(steps_[0]->inputs(*calls[0])) || !trains_ ||
                              (calls[0]->draw && !calls[0]->module.empty());
  if (!feeds_training) return;
  const bool is_first = !ledger_.has_diverged && !ledger_.has_rounded && !unexplained_;
  const bool has_other_cause = ledger_.has_cause("schedule") || ledger_.has_cause("data");
  if (!generators_.explain(Effect::number) && !has_other_cause &&
      (is_first || differ_in_constants(steps_, calls))) {
    ledger_.add("program", argument_difference(steps_, calls));
  }
  if (!ledger_.outcome.differences.empty()) ledger_.has_diverged = true;
}

void CallWalk::visit_inputs(const Calls& calls) {
  const Both<std::span<const TensorPrint>> inputs{steps_[0]->inputs(*calls[0]),
                                                  steps_[1]->inputs(*calls[1])};
  if (ledger_.is_resuming() && !lost_) lost_ = lost_tensor(ledger_, steps_, calls);
  if (trains_ && !any_learned(inputs[0])) return;
  bool learned_differs = inputs[0].size() != inputs[1].size();
  bool is_unseen = false;
  for (std::size_t i = 0; i < std::min(inputs[0].size(), inputs[1].size()); ++i) {
    const TensorPrint& a = inputs[0][i];
    const TensorPrint& b = inputs[1][i];
    if (are_equal(a, b)) continue;
    check_unseen_input(ledger_, steps_, calls, {&a, &b});
    if (a.descent.learned || b.descent.learned || !a.name.empty()) {
      learned_differs = true;
      is_unseen = is_unseen || ((a.descent.outside || b.descent.outside) && a.name.empty());
    } else {
      visit_given(calls, {&a, &b});
    }
  }
  read_unseen_ = read_unseen_ || is_unseen;
  if (!learned_differs || enter_suspect(!is_unseen) || ledger_.has_diverged || unexplained_) return;
  unexplained_ = {.spots = {spot_of(*steps_[0], *calls[0]), spot_of(*steps_[1], *calls[1])},
                  .operation = std::string(calls[0]->operation)};
}

// A tensor that is not learned differs where it meets the model. The batch is compared as state.
void CallWalk::visit_given(const Calls& calls, const Both<const TensorPrint*>& inputs) {
  const bool same_recipe = inputs[0]->recipe == inputs[1]->recipe && inputs[0]->recipe != 0;
  if (same_recipe ? ledger_.has_rounded
                  : inputs[0]->descent.drawn && !calls[0]->module.empty() &&
                        generators_.explain(Effect::drawn_tensor)) {
    ledger_.has_diverged = true;
  }
  if (same_recipe || ledger_.has_diverged || ledger_.has_rounded || unexplained_) return;
  if (inputs[0]->descent.drawn && generators_.explain(Effect::drawn_tensor)) {
    ledger_.has_diverged = true;
    return;
  }
  Difference data =
      state_difference("data", {spot_of(*steps_[0], *calls[0]), spot_of(*steps_[1], *calls[1])}, 1);
  data.operation = calls[0]->operation;
  data.tensor = fmt::format("an input, {}", inputs[0]->form);
  data.detail = "This input differs, and no call that was seen made it so.";
  data.remedy = "Give both runs the same data, in the same order.";
  unexplained_ = std::move(data);
}

bool CallWalk::enter_suspect(bool by_kernels) {
  if (changed_program_) {
    generators_.excuse_extra_draws(changed_program_->spots[changed_program_->blamed]);
    ledger_.add("program", *std::exchange(changed_program_, std::nullopt));
  } else if (by_kernels && other_kernels_ && !ledger_.has_diverged && !unexplained_) {
    enter_arithmetic(*std::exchange(other_kernels_, std::nullopt), true);
  } else {
    return false;
  }
  return ledger_.has_diverged = true;
}

void CallWalk::account_for(const Items& items) {
  check_unseen_gradients(ledger_, steps_);
  if (enter_suspect(true) || ledger_.has_diverged) {
    // Other builds may draw other numbers, and those change the gradients at once.
    if (!drew_otherwise_ || !(ledger_.has("draws") || are_other_builds(steps_))) {
      check_leap(ledger_, steps_, read_unseen_);
    }
    return;
  }
  if (lost_ && items[0] != nullptr) {
    ledger_.has_diverged = true;
    return ledger_.add("lost tensor", *lost_);
  }
  const bool is_data = unexplained_ && unexplained_->verdict == Verdict::state;
  // Other data that only an evaluation reads leaves the training as it was.
  ledger_.has_diverged = items[0] != nullptr;
  if (generators_.explain(is_data ? Effect::data : Effect::anything)) return;
  if (is_data) return ledger_.add("data", *unexplained_);
  Difference difference = unexplained_.value_or(
      Difference{.spots = {spot_of(*steps_[0], nullptr), spot_of(*steps_[1], nullptr)}});
  if (items[0] != nullptr) difference.tensor = items[0]->name;
  difference.from_unseen = true;
  difference.detail = "These values differ, though no call that was seen made them differ.";
  difference.remedy = kLookForUnseen;
  ledger_.add("unseen", std::move(difference));
}

}  // namespace samebits::diff
