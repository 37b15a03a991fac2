// The windows of a pooling operation.
#pragma once

#include <array>
#include <vector>

#include "core/call.h"

namespace samebits {

// Positions first, first + step and so on, below `end`. All lie inside the tensor.
struct Window {
  std::size_t first = 0;
  std::size_t end = 0;
  std::size_t step = 1;
  std::size_t padded = 0;  // how many there are with the padding
};

// How windows are laid along one dimension.
struct Sliding {
  std::int64_t extent = 1;  // of the tensor that is pooled
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t padding = 0;
  std::int64_t dilation = 1;
  std::int64_t ceil = 0;      // 1 if a last window may hang over the padding's end
  std::int64_t adaptive = 0;  // if positive, this many windows share the extent evenly

  [[nodiscard]] std::vector<Window> windows() const;
};

using Slidings = std::array<Sliding, 3>;

// Writes them among the call's attributes.
void set_slidings(Call& call, const Slidings& slidings);
// Reads one back, for an average. Throws if it is not valid.
Sliding sliding_of(const Call& call, std::size_t dim);

}  // namespace samebits
