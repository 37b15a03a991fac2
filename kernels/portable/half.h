// Conversions between float32 and the 16-bit formats, in integers and exact operations.
#pragma once

#include <cstdint>

#include "kernels/portable/arithmetic.h"

namespace samebits::portable {

// bits / 2^shift, to nearest, ties to even.
SAMEBITS_PORTABLE inline std::uint32_t shift_rounding(std::uint32_t bits, std::uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

SAMEBITS_PORTABLE inline float from_bfloat16(std::uint16_t bits) {
  return bits_as<float>(std::uint32_t{bits} << 16);
}

SAMEBITS_PORTABLE inline std::uint16_t to_bfloat16(float value) {
  const auto bits = bits_as<std::uint32_t>(value);
  const bool nan = (bits & 0x7fffffff) > 0x7f800000;
  return static_cast<std::uint16_t>(nan ? 0x7fc0 : shift_rounding(bits, 16));
}

// float32's exponent bias is 112 more than float16's, and its fraction 13 bits longer.
SAMEBITS_PORTABLE inline float from_float16(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & 0x7fffU;
  std::uint32_t wide = (magnitude << 13) + (112U << 23);
  if (magnitude >= 0x7c00) wide |= 0x7f800000;
  if (magnitude < 0x400) wide = bits_as<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return bits_as<float>(wide | ((bits & 0x8000U) << 16));
}

SAMEBITS_PORTABLE inline std::uint16_t to_float16(float value) {
  const auto bits = bits_as<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & 0x7fffffff;
  const std::uint32_t exponent = magnitude >> 23;
  if (magnitude > 0x7f800000) return 0x7e00;
  std::uint32_t narrow = 0;  // below 2^-25
  if (exponent > 112) {
    narrow = lesser(shift_rounding(magnitude - (112U << 23), 13), 0x7c00U);
  } else if (exponent >= 102) {
    narrow = shift_rounding((magnitude & 0x7fffff) | 0x800000, 126 - exponent);
  }
  return static_cast<std::uint16_t>(narrow | ((bits >> 16) & 0x8000));
}

}  // namespace samebits::portable
