#pragma once

#include <string>

#include "core/backend.h"
#include "verdict/verdict.h"

namespace samebits {

// The recorded switch or documented device behaviour that permits this judgement of this call;
// empty if there is none, or if the verdict is not `precision`.
std::string requested_by(const Judgement& judgement, const Call& call, const Description& backend);
// The coarsest width to which a switch lets this call's operands be narrowed.
std::optional<Grid> permitted_operands(const Call& call, const Description& backend);

}  // namespace samebits
