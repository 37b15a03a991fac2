// Differences that arithmetic makes: rounding, lost precision and faulty kernels.
#pragma once

#include "diff/alignment.h"
#include "diff/ledger.h"

namespace samebits::diff {

// A bug, or precision that nobody asked to lose.
using record::is_fault;

// Enters the call's fault, or its requested loss of precision, as a root.
void enter_fault(Ledger& ledger, const Step& step, const CallPrint& call, std::size_t side);
// For a fault that made no difference between the runs. `why` ends the sentence.
void set_fault_aside(Ledger& ledger, const Step& step, const CallPrint& call, std::size_t side,
                     std::string_view why);

// What it means that these calls, or these kernels for one job, gave different results for equal
// inputs. Neither list is empty.
Difference arithmetic_difference(const Ledger& ledger, const Steps& steps,
                                 const Both<std::span<const CallPrint>>& calls);

// After rounding, no hash shows what else differs. But in the first step it has had no time to
// grow, so gradients that are far apart there are a root. `has_unseen` if some arithmetic was not
// seen.
void check_leap(Ledger& ledger, const Steps& steps, bool has_unseen);

// The command that records a side again, judging every call of that step.
std::string judging_command(const record::Trace& trace, std::int64_t step);

}  // namespace samebits::diff
