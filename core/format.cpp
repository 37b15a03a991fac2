#include "core/format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "core/error.h"

namespace samebits {
namespace {

using binary64::binade_of;
using binary64::power_of_two;

constexpr std::array<std::string_view, 14> kNames{
    "float64",       "float32",     "bfloat16",        "float16",
    "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz",
    "int64",         "uint8",       "int32",           "int16",
    "int8",          "bool"};
constexpr std::array<std::size_t, 14> kSizes{8, 4, 2, 2, 1, 1, 1, 1, 8, 1, 4, 2, 1, 1};
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class T>
T read(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

template <class T>
void write(T value, std::byte* element) {
  std::memcpy(element, &value, sizeof value);
}

double decode_float16(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1f;
  const int fraction = bits & 0x3ff;
  double magnitude = fraction * 0x1p-24;
  if (exponent == 0x1f) {
    magnitude = fraction == 0 ? kInfinity : kNan;
  } else if (exponent != 0) {
    magnitude = (1024 + fraction) * power_of_two(exponent - 25);
  }
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

std::uint16_t encode_float16(double value) {
  if (std::isnan(value)) return 0x7e00;
  const double magnitude = std::abs(kFloat16.round(value));
  int bits = 0x7c00;
  if (magnitude != kInfinity) {
    // The leading bit of a normal value carries into the exponent field.
    const int exponent = std::max(binade_of(magnitude), kFloat16.min_exponent);
    bits = ((exponent + 14) << 10) + static_cast<int>(magnitude * power_of_two(10 - exponent));
  }
  return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

std::uint16_t encode_bfloat16(double value) {
  if (std::isnan(value)) return 0x7fc0;
  const auto widened = static_cast<float>(kBfloat16.round(value));
  return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(widened) >> 16);
}

// These give the code of -0 to NaN.
bool has_one_zero(Format format) {
  return format == Format::float8_e4m3fnuz || format == Format::float8_e5m2fnuz;
}

double decode_float8(Format format, std::uint8_t bits) {
  if (format == Format::float8_e5m2) return decode_float16(static_cast<std::uint16_t>(bits << 8));
  const int code = bits & 0x7f;
  if (has_one_zero(format) ? bits == 0x80 : code == 0x7f) return kNan;
  const Grid grid = grid_of(format);
  const int one = 1 << (grid.precision - 1);
  const int binade = std::max((code / one) - 1, 0);
  const double magnitude = (code - (binade * one)) * grid.least_subnormal() * power_of_two(binade);
  return bits == code ? magnitude : -magnitude;
}

std::uint8_t encode_float8(Format format, double value) {
  const Grid grid = grid_of(format);
  const double rounded = grid.round(value);
  if (format == Format::float8_e5m2) return static_cast<std::uint8_t>(encode_float16(rounded) >> 8);
  if (!std::isfinite(rounded)) return has_one_zero(format) ? 0x80 : 0x7f;
  const int binade = std::max(binade_of(rounded) - grid.min_exponent, 0);
  const int code =
      (binade << (grid.precision - 1)) + static_cast<int>(std::abs(rounded) / grid.ulp(rounded));
  const bool negative = std::signbit(value) && (code != 0 || !has_one_zero(format));
  return static_cast<std::uint8_t>(code | (negative ? 0x80 : 0));
}

}  // namespace

std::string_view name_of(Format format) { return kNames.at(static_cast<std::size_t>(format)); }

std::optional<Format> format_named(std::string_view name) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] == name) return static_cast<Format>(i);
  }
  return std::nullopt;
}

std::size_t size_of(Format format) { return kSizes.at(static_cast<std::size_t>(format)); }
bool is_float(Format format) { return format < Format::int64; }
bool is_16_bit(Format format) { return format == Format::bfloat16 || format == Format::float16; }
bool is_8_bit_float(Format format) { return is_float(format) && size_of(format) == 1; }

Grid grid_of(Format format) {
  switch (format) {
    case Format::float64:
      return kFloat64;
    case Format::float32:
      return kFloat32;
    case Format::bfloat16:
      return kBfloat16;
    case Format::float16:
      return kFloat16;
    case Format::float8_e4m3fn:
      return {.precision = 4, .min_exponent = -6, .max_exponent = 8};
    case Format::float8_e5m2:
      return {.precision = 3, .min_exponent = -14, .max_exponent = 15};
    case Format::float8_e4m3fnuz:
      return {.precision = 4, .min_exponent = -7, .max_exponent = 7};
    case Format::float8_e5m2fnuz:
      return {.precision = 3, .min_exponent = -15, .max_exponent = 15};
    default:
      throw Error("expected a floating-point format, got " + std::string(name_of(format)));
  }
}

double load(Format format, const std::byte* element) {
  switch (format) {
    case Format::float64:
      return read<double>(element);
    case Format::float32:
      return read<float>(element);
    case Format::bfloat16:
      return std::bit_cast<float>(std::uint32_t{read<std::uint16_t>(element)} << 16);
    case Format::float16:
      return decode_float16(read<std::uint16_t>(element));
    case Format::int64:
      return static_cast<double>(read<std::int64_t>(element));
    case Format::uint8:
      return read<std::uint8_t>(element);
    case Format::int32:
      return read<std::int32_t>(element);
    case Format::int16:
      return read<std::int16_t>(element);
    case Format::int8:
      return read<std::int8_t>(element);
    case Format::boolean:
      return read<std::uint8_t>(element) != 0 ? 1 : 0;
    default:
      return decode_float8(format, read<std::uint8_t>(element));
  }
}

void store(Format format, double value, std::byte* element) {
  switch (format) {
    case Format::float64:
      write(value, element);
      break;
    case Format::float32:
      write(static_cast<float>(value), element);
      break;
    case Format::bfloat16:
      write(encode_bfloat16(value), element);
      break;
    case Format::float16:
      write(encode_float16(value), element);
      break;
    case Format::int64:
      write(static_cast<std::int64_t>(value), element);
      break;
    case Format::uint8:
      write(static_cast<std::uint8_t>(value), element);
      break;
    case Format::int32:
      write(static_cast<std::int32_t>(value), element);
      break;
    case Format::int16:
      write(static_cast<std::int16_t>(value), element);
      break;
    case Format::int8:
      write(static_cast<std::int8_t>(value), element);
      break;
    case Format::boolean:
      write(value != 0, element);
      break;
    default:
      write(encode_float8(format, value), element);
  }
}

}  // namespace samebits
