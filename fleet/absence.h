// Machines that a merge is told about, and that gave no report.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/report.h"

namespace samebits::fleet {

// From "NAME:KIND:REASON", as in "node-7:slow:stopped after an hour". Throws on anything else.
Absentee parse_absentee(std::string_view text);

// Adds the absentees, and as dead each expected name that is then neither a run's nor theirs.
Report with_absent(Report report, const std::vector<Absentee>& absent,
                   const std::vector<std::string>& expected);

}  // namespace samebits::fleet
