// What it means that one side made calls, or passed arguments, that the other did not.
#pragma once

#include "diff/ledger.h"
#include "diff/unmatched.h"

namespace samebits::diff {

// `others` are the other side's unmatched calls at that point.
Difference extra_call_difference(const Steps& steps, std::size_t side, const CallPrint& call,
                                 std::span<const CallPrint> others);
Difference argument_difference(const Steps& steps, const Calls& calls);
// Nothing unless the program has these calls compute in other formats, as autocast does.
std::optional<Difference> format_difference(const Steps& steps, const Calls& calls);

// Whether their arguments differ in something that was written down, not computed from a tensor.
bool differ_in_constants(const Steps& steps, const Calls& calls);

// Whether only the program can have chosen its Python numbers. Those of PyTorch's backward pass
// follow the forward pass, and an optimizer's follow its rates, counts and options if those differ.
bool takes_program_numbers(const Steps& steps, const CallPrint& call);

}  // namespace samebits::diff
