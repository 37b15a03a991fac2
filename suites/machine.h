#pragma once

#include <string>

#include "core/backend.h"

namespace samebits {

std::string host_name();
// "2026-01-31T23:59:59Z"
std::string utc_now();
// Processor, cores, system and the libraries behind the references.
Facts machine_facts();
// The environment variables that are set and can affect arithmetic. No others are recorded.
Facts arithmetic_environment();

}  // namespace samebits
