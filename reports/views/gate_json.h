// The gate's part of --json.
#pragma once

#include <vector>

#include "reports/file/json_writer.h"
#include "reports/gate/gate.h"

namespace samebits {

OrderedJson twins_json(const Report& report, const std::vector<OddTwins>& twins);
// Adds `baseline`, `policy` and `twins`.
void put_gate(OrderedJson& object, const Report& report, const Gate& gate);

}  // namespace samebits
