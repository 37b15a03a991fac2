// The lines of `audit --calls`.
#pragma once

#include <string>

#include "trace/examination.h"

namespace samebits::audit {

std::string call_line(const OperatorCall& call, const Place& place, const Examination& found);

}  // namespace samebits::audit
