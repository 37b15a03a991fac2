// Judges a recorded call as an audit would.
#pragma once

#include "audit/schedule.h"
#include "core/hook_abi.h"
#include "core/operator_call.h"
#include "record/options.h"
#include "verdict/verdict.h"

namespace samebits::record {

// Nothing if a rule leaves the call wholly to the operators inside it.
std::optional<Judgement> judgement_of(std::uint64_t signature, const OperatorCall& call,
                                      const Results& results, const HookServices& services,
                                      audit::Schedule::Turn turn, const Options& options);

// Empty if PyTorch will not say.
Description description_of(const std::string& device, const HookServices& services);

}  // namespace samebits::record
