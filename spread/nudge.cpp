#include "spread/nudge.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>

namespace samebits::spread {
namespace {

template <class Bits>
std::uint64_t nudge_each(const Grid& grid, std::span<std::byte> values, std::uint64_t run) {
  constexpr std::uint64_t kMagnitude = std::numeric_limits<Bits>::max() >> 1;
  const std::uint64_t fraction = (std::uint64_t{1} << (grid.precision - 1)) - 1;
  const std::uint64_t exponent = kMagnitude ^ fraction;
  const auto is_inner = [](std::uint64_t bits, std::uint64_t field) {
    return (bits & field) != 0 && (bits & field) != field;
  };
  const std::uint64_t seed = XXH3_64bits(&run, sizeof run);
  std::uint64_t moved = 0;
  for (std::size_t at = 0; at + sizeof(Bits) <= values.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, &values[at], sizeof bits);
    if (!is_inner(bits, fraction) || !is_inner(bits, exponent)) continue;
    const std::uint64_t magnitude = bits & kMagnitude;
    const std::uint64_t away = XXH3_64bits_withSeed(&magnitude, sizeof magnitude, seed) >> 63;
    bits = static_cast<Bits>(bits + (2 * away) - 1);
    std::memcpy(&values[at], &bits, sizeof bits);
    ++moved;
  }
  return moved;
}

}  // namespace

std::uint64_t nudge(Format format, std::span<std::byte> values, std::uint64_t run) {
  if (format == Format::float64) return nudge_each<std::uint64_t>(kFloat64, values, run);
  if (format == Format::float32) return nudge_each<std::uint32_t>(kFloat32, values, run);
  return is_16_bit(format) ? nudge_each<std::uint16_t>(grid_of(format), values, run) : 0;
}

}  // namespace samebits::spread
