// What a policy asks for beyond the gate's own rules: backends, and equal bits.
#pragma once

#include <vector>

#include "reports/gate/baseline.h"
#include "reports/gate/ledger.h"
#include "reports/gate/selector.h"

namespace samebits {

struct Breaches {
  explicit Breaches(const Report& report) : firm(report), of_baseline(report) {}

  Ledger firm;         // no baseline can mend these
  Ledger of_baseline;  // a new one would
  std::vector<PolicyNote> notes;
};

// `baseline` may be null.
Breaches breaches_of(const Report& report, const Policy& policy, Baseline* baseline);

}  // namespace samebits
