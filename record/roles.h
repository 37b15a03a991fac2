// What a name given to samebits.snapshot says of its value. docs/keras.md lists the words.
#pragma once

#include "record/step.h"

namespace samebits::record {

// A name is a path, such as "adam/m/w1". Nothing if none of its words says anything.
std::optional<Role> role_named(std::string_view path);

}  // namespace samebits::record
