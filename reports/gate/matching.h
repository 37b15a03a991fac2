// Which run and which backend succeeds which in an earlier report.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reports/report.h"

namespace samebits {

// For each run of `now`, the run of `before` that it is held against: nothing if its label is new.
// An audit is held only against an audit of the same program.
// Within a label, runs pair off by name and then by likeness. Those left over share the soundest
// of the most alike, so that one machine's fault excuses at most one machine.
using Matches = std::vector<std::optional<std::size_t>>;
Matches match_runs(const Report& now, const Report& before);

// By the earlier backend's name. One without a successor is absent, and none is used twice.
using Successors = std::map<std::string, const BackendRecord*>;
Successors match_backends(const RunRecord& now, const RunRecord& before);

// "quick selection of suite version 1 --suite adam"
std::string scope_of(const RunRecord& run);

}  // namespace samebits
