// Walks the calls of two steps in order, and tells roots from what follows from them.
#pragma once

#include "diff/generators.h"
#include "diff/program.h"

namespace samebits::diff {

class CallWalk {
 public:
  CallWalk(Ledger& ledger, Generators& generators, const Steps& steps);

  void walk();
  // For when learned values differ and no root accounts for it: enters the best that was seen.
  // `items` is the first state that differs, if any does.
  void account_for(const Items& items);
  // Whether a call read learned values that differed for no reason yet known.
  [[nodiscard]] bool saw_unexplained() const { return unexplained_.has_value(); }

 private:
  void visit_unmatched(std::size_t index);
  void suspect_kernels(std::size_t index, Both<std::span<const CallPrint>> kernels);
  void visit_extra(std::size_t side, const CallPrint& call, const Stretch& stretch);
  void suspect_program(std::size_t side, const CallPrint& call, const Stretch& stretch);
  void visit_matched(const Calls& calls);
  void visit_draws(const Calls& calls, bool same_inputs);
  bool enter_faults(const Calls& calls, bool same_results);
  void enter_arithmetic(Difference difference, bool is_learned);
  void visit_arguments(const Calls& calls);
  void visit_inputs(const Calls& calls);
  void visit_given(const Calls& calls, const Both<const TensorPrint*>& inputs);
  bool enter_suspect(bool by_kernels);

  Ledger& ledger_;
  Generators& generators_;
  Steps steps_;
  std::vector<Stretch> stretches_;
  UnmatchedCalls unmatched_;
  bool trains_;  // either Part has steps
  bool has_extra_training_ = false;
  bool read_unseen_ = false;  // a learned value that no seen call made differs
  bool drew_otherwise_ = false;
  // These become roots if learned values differ afterwards.
  std::optional<Difference> changed_program_;
  std::optional<Difference> other_kernels_;
  std::optional<Difference> lost_;
  std::optional<Difference> unexplained_;
};

}  // namespace samebits::diff
