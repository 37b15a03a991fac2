// Moving values by one unit in the last place, as another machine's rounding would.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/format.h"

namespace samebits::spread {

// Moves each value up or down, with equal chances, and returns how many moved.
//
// Like rounding, the direction depends on nothing but the magnitude and the machine, here `run`.
// So equal values stay equal and opposite ones opposite, in any rank, thread or layout.
// Zeros, subnormals, infinities and NaNs stay, as does any format but kFloatFormats. So do the
// first and last value of each binade: 1.0 is the same everywhere, and no exponent changes.
std::uint64_t nudge(Format format, std::span<std::byte> values, std::uint64_t run);

}  // namespace samebits::spread
