// Linear maps that work on one spatial dimension after the other.
#pragma once

#include "kernels/operators/steps.h"

namespace samebits::operators {

struct AxisMap {
  Index from = 0;  // the input's length
  Index to = 0;
  Entries entries;
};

// One for each of the last dimensions.
using AxisMaps = std::vector<AxisMap>;

// The slowest dimension comes first, and each rounds once. The result is contiguous.
inline Array apply_maps(Context& c, Array x, const AxisMaps& maps) {
  int dim = rank_of(x) - static_cast<int>(maps.size());
  for (const AxisMap& axis : maps) {
    require(dim >= 0 && x.shape[dim] == axis.from,
            "a tensor of size {} does not fit the other arguments", text_of(x.shape));
    x = mixed(c, x, dim++, axis.to, axis.entries);
  }
  return x;
}

// The maps of the gradient.
inline AxisMaps transposed(AxisMaps maps) {
  for (AxisMap& axis : maps) {
    std::swap(axis.from, axis.to);
    std::swap(axis.entries.targets, axis.entries.sources);
  }
  return maps;
}

// The last `space` dimensions of channels x space, or of a batch of them.
inline Dims space_of(const Dims& shape, int space) {
  const int leading = shape.size() - space;
  require(leading == 1 || leading == 2, "expected {} or {} dimensions, but got {}", space + 1,
          space + 2, shape.size());
  return part_of(shape, leading);
}

}  // namespace samebits::operators
