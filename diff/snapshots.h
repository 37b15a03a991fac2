// What a snapshot's state says of how its step began. It shows only how the step ended, so lost
// state has to be told from the state that it then spoiled.
#pragma once

#include <map>

#include "diff/readings.h"

namespace samebits::diff {

using ReadingsByName = std::map<std::string, Reading, std::less<>>;

bool is_snapshot(const Step& step);

// Whether `suspect` began this step without the other side's state of that role. `left` is that
// state as the other side's step before left it, and may be empty.
bool began_otherwise(const Steps& steps, Role role, std::size_t suspect,
                     const ReadingsByName& left);

// The same where `suspect` takes the step that follows the other side's last. `start` is that
// side's first.
bool began_afresh(const Steps& steps, Role role, std::size_t suspect, const Step& start);

}  // namespace samebits::diff
