// The directions in which a call can be made smaller and still be a call of its operation.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/call.h"

namespace samebits {

struct Axis {
  // Input and dimension. The first is always there; others count if the call has them.
  std::vector<std::pair<std::string, std::size_t>> dims;
  bool summed = false;
  std::size_t least = 1;
  std::string indexed_by;  // an input whose values point along this axis
  // Output and dimension, where a cut of the inputs gives just the same cut of every output. An
  // audit judges a large call piece by piece along such axes. Empty if there is no such promise.
  // A negative dimension counts from the end. Outputs that a call lacks are passed over.
  std::vector<std::pair<std::string, std::int64_t>> results;

  [[nodiscard]] std::size_t extent(const Call& call) const;
  // The call with only `count` positions from `first`, in contiguous tensors.
  [[nodiscard]] Call cut(Call call, std::size_t first, std::size_t count) const;
};

// For calls whose inputs all have one shape.
std::vector<Axis> elementwise_axes(const Call& call);
// The same, where the lanes run along `dim`, or through the whole tensor.
std::vector<Axis> lane_axes(const Call& call);

}  // namespace samebits
