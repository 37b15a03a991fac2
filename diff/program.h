// What it means that one side made calls, or passed arguments, that the other did not.
#pragma once

#include "diff/alignment.h"
#include "diff/ledger.h"

namespace samebits::diff {

// Sorts the unmatched calls of one step.
class UnmatchedCalls {
 public:
  UnmatchedCalls(const Steps& steps, std::span<const Stretch> stretches);

  // Whether the program asked the other side for the same, which used other kernels for it.
  [[nodiscard]] bool is_other_kernel(std::size_t stretch, std::size_t side,
                                     const CallPrint& call) const;
  // Whether gradients flow through it, or it writes to the training's state.
  [[nodiscard]] bool is_trained(std::size_t side, const CallPrint& call) const;

 private:
  Steps steps_;
  std::span<const Stretch> stretches_;
  Both<std::set<std::pair<std::string_view, std::int64_t>>> backward_lines_;
};

// `others` are the other side's unmatched calls at that point.
Difference extra_call_difference(const Steps& steps, std::size_t side, const CallPrint& call,
                                 std::span<const CallPrint> others);
Difference argument_difference(const Steps& steps, const Calls& calls);

// Whether their options differ in something that was written down, not computed from a tensor.
bool differ_in_constants(const Calls& calls);

}  // namespace samebits::diff
