#pragma once

#include <optional>

#include "core/operator_call.h"
#include "verdict/verdict.h"

namespace samebits::estimation {

// For sort, topk, max and the like: a returned value that is not what `self` holds at its returned
// position. That needs no witness, and leaves ties free.
std::optional<Element> misplaced_value(const OperatorCall& call, const Results& results);

}  // namespace samebits::estimation
