// Number formats, and exact conversions between them and double.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace samebits {

// The 8-bit floats are operands of products only.
enum class Format : std::uint8_t {
  float64,
  float32,
  bfloat16,
  float16,
  float8_e4m3fn,
  float8_e5m2,
  float8_e4m3fnuz,
  float8_e5m2fnuz,
  int64,
  uint8,
  int32,
  int16,
  int8,
  boolean,  // named "bool"
};

inline constexpr Format kLastFormat = Format::boolean;

inline constexpr std::array kFloatFormats{Format::float64, Format::float32, Format::bfloat16,
                                          Format::float16};

namespace binary64 {

// 2^exponent for -1074 <= exponent <= 1023. Several times faster than ldexp, on a hot path.
inline double power_of_two(int exponent) {
  const std::uint64_t bits = exponent >= -1022 ? static_cast<std::uint64_t>(exponent + 1023) << 52
                                               : std::uint64_t{1} << (exponent + 1074);
  return std::bit_cast<double>(bits);
}

inline int binade_of(double x) {
  return static_cast<int>((std::bit_cast<std::uint64_t>(x) >> 52) & 0x7ff) - 1023;
}

}  // namespace binary64

// The set of values of a binary floating-point format with subnormals and infinities.
struct Grid {
  int precision;     // significant bits, the leading one included
  int min_exponent;  // the least normal value is 2^min_exponent
  int max_exponent;  // the largest binade starts at 2^max_exponent

  // The largest relative error of rounding to nearest: 2^-precision.
  [[nodiscard]] double unit_roundoff() const { return binary64::power_of_two(-precision); }
  [[nodiscard]] double least_subnormal() const {
    return binary64::power_of_two(min_exponent - precision + 1);
  }
  [[nodiscard]] double least_normal() const { return binary64::power_of_two(min_exponent); }
  [[nodiscard]] double largest() const {
    return (2 - (2 * unit_roundoff())) * binary64::power_of_two(max_exponent);
  }
  [[nodiscard]] bool is_subnormal(double x) const { return x != 0 && std::abs(x) < least_normal(); }
  // The spacing of the binade that holds |x|: the unit of every error given in ULPs.
  [[nodiscard]] double ulp(double x) const {
    const int binade = std::clamp(binary64::binade_of(x), min_exponent, max_exponent);
    return binary64::power_of_two(binade - precision + 1);
  }
  // To nearest, ties to even, overflowing to infinity.
  [[nodiscard]] double round(double x) const;

  bool operator==(const Grid&) const = default;
};

inline constexpr Grid kFloat64{.precision = 53, .min_exponent = -1022, .max_exponent = 1023};
inline constexpr Grid kFloat32{.precision = 24, .min_exponent = -126, .max_exponent = 127};
inline constexpr Grid kTf32{.precision = 11, .min_exponent = -126, .max_exponent = 127};
inline constexpr Grid kBfloat16{.precision = 8, .min_exponent = -126, .max_exponent = 127};
inline constexpr Grid kFloat16{.precision = 11, .min_exponent = -14, .max_exponent = 15};

inline double Grid::round(double x) const {
  constexpr double kBeyond = std::numeric_limits<double>::infinity();
  if (*this == kFloat64 || !std::isfinite(x)) return x;
  if (binary64::binade_of(x) > max_exponent) return std::copysign(kBeyond, x);
  // Doubles around `shift` are one ULP of this grid apart, so adding it rounds x.
  const double shift = ulp(x) * 0x1p52;
  const double magnitude = (std::abs(x) + shift) - shift;
  return std::copysign(binary64::binade_of(magnitude) > max_exponent ? kBeyond : magnitude, x);
}

std::string_view name_of(Format format);
std::optional<Format> format_named(std::string_view name);
std::size_t size_of(Format format);
bool is_float(Format format);
bool is_16_bit(Format format);
bool is_8_bit_float(Format format);
// Throws for integer formats. That of float8_e4m3fn also holds 480, whose code means NaN.
Grid grid_of(Format format);

double load(Format format, const std::byte* element);
// Rounds to nearest, once. Where the format has no infinity, overflow gives NaN.
void store(Format format, double value, std::byte* element);

}  // namespace samebits
