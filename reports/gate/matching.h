// Which run and which backend succeeds which in an earlier report. None is used twice.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/report.h"

namespace samebits {

// For each run of `now`, its place in `before`, if it has one.
std::vector<std::optional<std::size_t>> match_runs(const Report& now, const Report& before);

// By the earlier backend's name. One without a successor is absent.
using Successors = std::map<std::string, const BackendRecord*>;
Successors match_backends(const RunRecord& now, const RunRecord& before);

}  // namespace samebits
