// The inner loops of the hash and the sketch, with the same bits on every instruction set.
#pragma once

#include <array>
#include <cstddef>

#include "record/fingerprint/definition.h"

namespace samebits::record {

// How elements become words. One of up to 32 bits is NaN if its masked bits exceed `largest`.
// One of 64 bits is a float64 if it has a mask at all.
struct Encoding {
  std::size_t bytes;
  std::int32_t mask = 0;
  std::int32_t largest = 0;
};

// At most kKeyBlock indices of one dimension.
struct Side {
  std::int64_t extent;
  std::int64_t stride;  // in bytes
  const std::uint32_t* keys;
};

// The sum of word * row's key * column's key. It is fastest if the columns are adjacent.
std::uint64_t keyed_sum(const Encoding& encoding, const std::byte* data, const Side& rows,
                        const Side& columns);

struct LaneSums {
  using Lanes = std::array<double, definition::kSketchLanes>;
  Lanes squares{};
  std::array<Lanes, definition::kSketchSums> sums{};
};

// Adds one block of a sketch. `count` is a multiple of kSketchLanes.
void add_block(const float* values, std::size_t count, std::uint64_t block, LaneSums& totals);
void add_block(const double* values, std::size_t count, std::uint64_t block, LaneSums& totals);

}  // namespace samebits::record
