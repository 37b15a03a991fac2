#pragma once

#include "trace/pieces/tiling.h"

namespace samebits {

// The pieces to judge, in order: all of them, unless the outputs have over `most` elements. Then
// they are the corners, some with a NaN or infinity, and an even spread that moves with each
// `turn`.
std::vector<std::size_t> chosen_pieces(const Piece& whole, const Tiling& tiling, std::size_t most,
                                       std::uint64_t turn);

}  // namespace samebits
