// What a recorded tensor's hash and sketch are, on the host and on other devices alike. This is
// part of the trace's format.
//
// The hash. An element's word is its bits, zero-extended to 32, or all ones for any NaN. A 64-bit
// element has the word low + kHighKey * high. Dimensions of extent 1 are left out, and the others
// are numbered from the last. Then, modulo 2^64,
//
//   sum = the sum over all elements of word * (the product over dimensions d of key(d, index[d]))
//
// and the hash is a bijection of the sum, chosen by the format and shape. The terms can be added in
// any order: in memory's for any strides, or in parallel.
//
// Keys are odd, so one changed word always changes the sum. For any other change, take the keys as
// random odd 32-bit numbers. The sum changes by a form that is linear in each of r families of
// keys: one for each dimension, one more if that is longer than kKeyBlock, and one for 64-bit
// elements. Some coefficient ends in v <= 31 zero bits. If c ends in u zero bits, c * key + rest
// ends in more than u + t with a chance of at most 2^-t, for t <= 31. So each family adds no more
// zero bits than a coin needs tosses to show a head, and a collision needs 64 - v of them. Its
// chance is at most
//
//   r * 2^-31 + P(fewer than r heads in 63 - v tosses).
//
// Rounding and most other changes have a small v, where the first term rules. The worst is a change
// of float32 signs alone, over a box: 2^-26 for a matrix, and 2^-19 for r = 4.
//
// The sketch. Elements are numbered in logical order, and cut into blocks of kSketchBlock. Element
// i of a block is added, times inner_sign(i), to the block's lane i % kSketchLanes. Each lane then
// goes into each of the four sums under a sign of its own. Two elements' signs in a sum are
// uncorrelated, so the expected square of a sum is the squared norm, at the cost of one addition
// for each element.
#pragma once

#include <cstdint>
#include <span>

#include "core/format.h"

namespace samebits::fingerprint {

// SplitMix64's output function (Steele, Lea and Flood, 2014), which is a bijection.
constexpr std::uint64_t mixed(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// The n-th number of one of several unrelated sequences.
constexpr std::uint64_t drawn(std::uint64_t sequence, std::uint64_t n) {
  return mixed(mixed(sequence) + n);
}

// How elements become words. One of up to 32 bits is NaN if its masked bits exceed `largest`.
// One of 64 bits is a float64 if it has a mask at all.
struct Encoding {
  std::size_t bytes;
  std::int32_t mask = 0;
  std::int32_t largest = 0;
};

inline Encoding encoding_of(Format format) {
  switch (format) {
    case Format::float64:
      return {.bytes = 8, .mask = 1};
    case Format::float32:
      return {.bytes = 4, .mask = 0x7fffffff, .largest = 0x7f800000};
    case Format::bfloat16:
      return {.bytes = 2, .mask = 0x7fff, .largest = 0x7f80};
    case Format::float16:
      return {.bytes = 2, .mask = 0x7fff, .largest = 0x7c00};
    case Format::float8_e4m3fn:
      return {.bytes = 1, .mask = 0x7f, .largest = 0x7e};
    case Format::float8_e5m2:
      return {.bytes = 1, .mask = 0x7f, .largest = 0x7c};
    default:
      return {.bytes = size_of(format)};  // the other 8-bit floats have one NaN only
  }
}

inline constexpr std::size_t kMostDimensions = 64;  // 2^64 elements, at an extent of 2
inline constexpr std::int64_t kKeyBlock = 1024;
inline constexpr std::uint64_t kHighKey = drawn(3 * kMostDimensions, 0) | 1;

// key(d, i) is near_key(d, i % kKeyBlock) * far_key(d, i / kKeyBlock), so a short table serves.
constexpr std::uint32_t near_key(std::size_t dimension, std::int64_t place) {
  return static_cast<std::uint32_t>(drawn(dimension, static_cast<std::uint64_t>(place))) | 1;
}

constexpr std::uint64_t far_key(std::size_t dimension, std::int64_t block) {
  return block == 0 ? 1 : drawn(kMostDimensions + dimension, static_cast<std::uint64_t>(block)) | 1;
}

// 0 is kept for memory that nothing has written.
constexpr std::uint64_t hash_from(std::uint64_t sum, Format format,
                                  std::span<const std::int64_t> shape) {
  std::uint64_t form = mixed(static_cast<std::uint64_t>(format));
  for (const std::int64_t extent : shape) form = mixed(form + static_cast<std::uint64_t>(extent));
  const std::uint64_t hash = mixed(form + sum);
  return hash == 0 ? 1 : hash;
}

inline constexpr std::size_t kSketchBlock = 512;
inline constexpr std::size_t kSketchLanes = 16;
inline constexpr std::size_t kSketchSums = 4;
// What is not smaller than this in magnitude counts as zero, so no sum of squares overflows.
inline constexpr double kSketchLimit = 0x1p480;

constexpr double inner_sign(std::size_t place) {
  return (drawn(2 * kMostDimensions, place) & 1) != 0 ? -1 : 1;
}

// Bit sum * kSketchLanes + lane is set where that lane of the block is subtracted from that sum.
constexpr std::uint64_t outer_signs(std::uint64_t block) {
  return drawn((2 * kMostDimensions) + 1, block);
}

}  // namespace samebits::fingerprint
