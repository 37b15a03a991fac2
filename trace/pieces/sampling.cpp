#include "trace/pieces/sampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "trace/pieces/parallel.h"

namespace samebits {
namespace {

// Of each kind. A masked result has infinities everywhere.
constexpr std::size_t kMostOddPieces = 16;

enum class Oddity : std::uint8_t { none, infinity, nan };

Oddity oddity_of(const Piece& piece) {
  Oddity oddity = Oddity::none;
  for (const auto& [name, output] : piece.outputs) {
    for (const double value : output.values()) {
      if (std::isnan(value)) return Oddity::nan;
      if (std::isinf(value)) oddity = Oddity::infinity;
    }
  }
  return oddity;
}

}  // namespace

std::vector<std::size_t> chosen_pieces(const Piece& whole, const Tiling& tiling, std::size_t most,
                                       std::uint64_t turn) {
  const std::size_t count = tiling.count();
  if (whole.output_size() <= most || count <= 2) {
    std::vector<std::size_t> all(count);
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  std::vector<std::size_t> chosen = tiling.corners();
  // An odd gap does not fall in step with the rows of pieces, which come from halving.
  const std::size_t gap = (2 * whole.output_size() / most) | 1;
  for (std::size_t number = turn % gap; number < count; number += gap) chosen.push_back(number);

  std::vector<Oddity> oddities(count);
  for_each_in_parallel(count, tiling.piece_size(),
                       [&](std::size_t number) { oddities[number] = oddity_of(tiling[number]); });
  for (const Oddity oddity : {Oddity::nan, Oddity::infinity}) {
    for (std::size_t number = 0, taken = 0; number < count && taken < kMostOddPieces; ++number) {
      if (oddities[number] != oddity) continue;
      chosen.push_back(number);
      ++taken;
    }
  }
  std::ranges::sort(chosen);
  chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
  return chosen;
}

}  // namespace samebits
