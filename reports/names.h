// The words and number spellings that the report's reader and writer share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "reports/report.h"

namespace samebits {

std::string_view name_of(Status status);
std::optional<Status> status_named(std::string_view name);
std::string_view name_of(Absence absence);
std::optional<Absence> absence_named(std::string_view name);

// JSON has no such numbers, so they are text: "inf", "-inf", "nan", "-nan", and "nan(0x1)" for a
// NaN with another fraction field than the usual one.
std::string non_finite_name(double value);
std::optional<double> non_finite_named(std::string_view name);

}  // namespace samebits
