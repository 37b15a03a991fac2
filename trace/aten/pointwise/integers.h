// Arithmetic on integers and flags, which is exact.
#pragma once

#include "trace/aten/pointwise/item.h"

namespace samebits::aten::pointwise {

// An operand that the call lacks is 1.
using Integers = std::array<std::int64_t, 4>;
using IntegerFunction = std::int64_t (*)(const Integers&);

// Modulo 2^64.
inline std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  using Unsigned = std::uint64_t;
  return static_cast<std::int64_t>((static_cast<Unsigned>(a) * static_cast<Unsigned>(b)) +
                                   static_cast<Unsigned>(c));
}

// The result is the function of the terms, wrapped to its format.
void expect_integers(const Item& item, std::span<const Term> terms, IntegerFunction function);

}  // namespace samebits::aten::pointwise
