// The inner loops of the hash and the sketch, with the same bits on every instruction set.
#pragma once

#include <array>
#include <cstddef>

#include "core/fingerprint_definition.h"

namespace samebits::record {

using fingerprint::Encoding;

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
  using Lanes = std::array<double, fingerprint::kSketchLanes>;
  Lanes squares{};
  std::array<Lanes, fingerprint::kSketchSums> sums{};
};

// Adds one block of a sketch. `count` is a multiple of kSketchLanes.
void add_block(const float* values, std::size_t count, std::uint64_t block, LaneSums& totals);
void add_block(const double* values, std::size_t count, std::uint64_t block, LaneSums& totals);

}  // namespace samebits::record
