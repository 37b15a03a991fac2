// Steps whose forward and backward passes were not seen: Keras's, and snapshots.
#pragma once

#include "diff/generators.h"

namespace samebits::diff {

// An optimizer's calls may be there all the same.
bool holds_state_only(const Steps& steps);

// Of the first of these roles that the steps left different, if no root accounts for that yet.
void account_for_results(Ledger& ledger, Generators& generators, const Steps& steps,
                         std::initializer_list<Role> roles);

}  // namespace samebits::diff
