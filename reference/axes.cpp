#include "reference/axes.h"

#include <cmath>

namespace samebits {

std::size_t Axis::extent(const Call& call) const {
  return call.input(dims.front().first).extent(dims.front().second);
}

Call Axis::cut(Call call, std::size_t first, std::size_t count) const {
  for (const auto& [name, dim] : dims) {
    if (!call.has_input(name)) continue;
    Tensor& tensor = call.inputs.at(name);
    Shape shape = tensor.shape();
    shape[dim] = static_cast<std::int64_t>(count);
    const std::int64_t skipped = static_cast<std::int64_t>(first) * tensor.strides()[dim];
    const Tensor part = tensor.view(shape, tensor.strides(), tensor.offset() + skipped);
    tensor = Tensor::of(tensor.format(), shape, part.values());
  }
  if (!indexed_by.empty()) {
    Tensor& indices = call.inputs.at(indexed_by);
    std::vector<double> values = indices.values();
    for (double& index : values) {
      if (index > 0) index = std::fmod(index, static_cast<double>(count));
    }
    indices = indices.with_values(values);
  }
  return call;
}

std::vector<Axis> elementwise_axes(const Call& call) {
  std::vector<Axis> axes(call.inputs.begin()->second.rank());
  for (std::size_t dim = 0; dim < axes.size(); ++dim) {
    for (const auto& [name, tensor] : call.inputs) axes[dim].dims.emplace_back(name, dim);
    axes[dim].results = {{"out", dim}};
  }
  return axes;
}

std::vector<Axis> lane_axes(const Call& call) {
  std::vector<Axis> axes = elementwise_axes(call);
  const std::int64_t rank = std::ssize(axes);
  for (std::int64_t dim = 0; dim < rank; ++dim) {
    Axis& axis = axes[static_cast<std::size_t>(dim)];
    axis.summed = !call.has("dim") || (call.integer("dim") + rank) % rank == dim;
    if (axis.summed) {
      axis.results.clear();
    } else if ((call.integer("dim") + rank) % rank < dim) {
      // Counted from the end, it has one number whether or not the lanes are reduced away.
      axis.results = {{"out", dim - rank}};
    }
  }
  return axes;
}

}  // namespace samebits
