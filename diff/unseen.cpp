#include "diff/unseen.h"

#include <fmt/format.h>

#include "diff/unmatched.h"

namespace samebits::diff {
namespace {

bool is_hidden_by_rounding(const Ledger& ledger) {
  return ledger.has_rounded && !ledger.is_resuming() &&
         ledger.outcome.verdict() == Verdict::rounding;
}

void enter_unseen(Ledger& ledger, Difference difference) {
  difference.detail = fmt::format(
      "In {} alone, something that was not seen wrote these values. Nothing judged that, and the "
      "earlier rounding hides what it changed.",
      kSideNames[difference.blamed]);
  difference.remedy = kLookForUnseen;
  ledger.add("unseen", std::move(difference));
}

}  // namespace

void check_unseen_input(Ledger& ledger, const Steps& steps, const Calls& calls,
                        const Both<const TensorPrint*>& inputs) {
  const std::size_t side = inputs[1]->descent.outside ? 1 : 0;
  const TensorPrint& input = *inputs[side];
  const CallPrint& call = *calls[side];
  // Autograd makes copies unseen, to keep what an in-place call overwrites.
  const bool is_saved = call.phase == record::Phase::backward && input.descent.learned;
  if (!input.descent.outside || !input.name.empty() || is_saved || !is_hidden_by_rounding(ledger)) {
    return;
  }
  const Both<Spot> spots{spot_of(*steps[0], *calls[0]), spot_of(*steps[1], *calls[1])};
  if (input.descent.learned && !inputs[1 - side]->descent.outside &&
      trained_calls(*steps[side])[&call - steps[side]->calls.data()]) {
    return enter_unseen(ledger, {.spots = spots,
                                 .blamed = side,
                                 .operation = std::string(call.operation),
                                 .tensor = fmt::format("an input, {}", input.form)});
  }
  ledger.note_unread(
      fmt::format("what made some values that differ, and are read at {}", line_text(spots[side])));
}

void check_unseen_gradients(Ledger& ledger, const Steps& steps) {
  if (!is_hidden_by_rounding(ledger)) return;
  for (const Items& items : items_of(steps, Role::gradient)) {
    if (earliest(items[0]) == nullptr || earliest(items[1]) == nullptr ||
        earliest(items[0])->hash == earliest(items[1])->hash ||
        items[0]->descent.outside == items[1]->descent.outside) {
      continue;
    }
    return enter_unseen(ledger,
                        {.spots = {spot_of(*steps[0], nullptr), spot_of(*steps[1], nullptr)},
                         .blamed = items[1]->descent.outside ? 1U : 0U,
                         .tensor = fmt::format("the gradient of {}", items[0]->name)});
  }
}

}  // namespace samebits::diff
