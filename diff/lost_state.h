// Puts into words the state that one side has lost.
#pragma once

#include "diff/alignment.h"
#include "diff/ledger.h"

namespace samebits::diff {

// A piece of state, as the steps found it.
struct Found {
  Items items;
  Both<const Reading*> readings;  // one may be null
};

// Missing, or all zeros.
bool is_blank(const Reading* reading);
// Of a parameter: its values were drawn in this step, and neither trained nor loaded.
bool is_initial(const Step& step, const Item* item);

// `roots` have that role, and there is at least one.
Difference lost_state_difference(const Ledger& ledger, const Steps& steps, Role role,
                                 const std::vector<Found>& roots, std::size_t blamed);

// State that the program holds in a plain tensor, such as a hand-written momentum: an input of
// these calls that is learned in the unbroken run, and newly made in the resumed one.
std::optional<Difference> lost_tensor(const Ledger& ledger, const Steps& steps, const Calls& calls);

}  // namespace samebits::diff
