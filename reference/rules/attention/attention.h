#pragma once

#include "reference/rule.h"

namespace samebits {

extern const Rule kAttentionRule;
extern const Rule kAttentionBackwardRule;

}  // namespace samebits
