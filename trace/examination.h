// What one call of an operator comes to.
#pragma once

#include <functional>
#include <optional>

#include "core/operator_call.h"
#include "verdict/verdict.h"

namespace samebits {

// Runs an operator again, on copies. Throws Unsupported if it cannot, or if the operator refuses.
// A random operator draws afresh each time, from a generator that is not the program's.
using Rerun = std::function<Results(const OperatorCall&)>;

struct Circumstances {
  Rerun rerun;
  // Of the call's device, as the switches stand now. Slow.
  std::function<Description()> description;
  // Probes and a recheck are worth their cost: no call with this signature has been judged yet.
  bool first = true;
  // How many have been. It moves the sample of a huge result.
  std::uint64_t turn = 0;
};

// What a verdict rests on.
enum class Basis : std::uint8_t {
  rule,
  estimate,  // a rerun in float64
  none,      // neither was possible; the verdict is `unproven`
};

struct Examination {
  // The gravest. Its `operation` is the operator's name. Its worst element's `output` is the text
  // of a Ref into the results, and its index counts in that tensor's logical order.
  Judgement judgement;
  Errors errors;
  Basis basis = Basis::rule;
  std::uint64_t elements = 0;         // of the results
  std::uint64_t judged_elements = 0;  // fewer, if they were sampled
  // The probe that the judgement is about, if not the call itself.
  std::optional<OperatorCall> probe;
};

}  // namespace samebits
