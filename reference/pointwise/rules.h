#pragma once

#include <map>

#include "reference/rule.h"

namespace samebits {

using RuleTable = std::map<std::string_view, const Rule*>;

// These, and the rules that reference/pointwise defines.
RuleTable with_pointwise_rules(RuleTable rules);

}  // namespace samebits
