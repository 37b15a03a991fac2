#include "core/views.h"

#include <optional>

#include "core/error.h"

namespace samebits {
namespace {

// Each new dimension must lie within one run of old ones that a single stride walks through.
std::optional<Shape> strides_for(const Tensor& tensor, const Shape& shape) {
  Shape strides(shape.size(), 1);
  if (tensor.size() == 0) return strides;
  std::size_t old = tensor.rank();
  std::int64_t left = 1;  // positions of the current run that no new dimension has yet
  std::int64_t stride = 1;
  for (std::size_t dim = shape.size(); dim-- > 0;) {
    while (left % shape[dim] != 0) {
      if (tensor.shape()[--old] == 1) continue;
      if (left == 1) stride = tensor.strides()[old];
      if (tensor.strides()[old] != stride * left) return std::nullopt;
      left *= tensor.shape()[old];
    }
    strides[dim] = stride;
    stride *= shape[dim];
    left /= shape[dim];
  }
  return strides;
}

[[noreturn]] void misfit(const Tensor& tensor, const Shape& shape) {
  throw Error("a tensor of shape " + shape_text(tensor.shape()) + " does not fit the shape " +
              shape_text(shape));
}

}  // namespace

Tensor permuted(const Tensor& tensor, const std::vector<std::size_t>& order) {
  Shape shape;
  Shape strides;
  for (const std::size_t dim : order) {
    shape.push_back(tensor.shape().at(dim));
    strides.push_back(tensor.strides().at(dim));
  }
  return tensor.view(std::move(shape), std::move(strides), tensor.offset());
}

Tensor narrowed(const Tensor& tensor, std::size_t dim, std::size_t first, std::size_t count) {
  Shape shape = tensor.shape();
  shape.at(dim) = static_cast<std::int64_t>(count);
  if (first + count > tensor.extent(dim)) misfit(tensor, shape);
  const bool empty = element_count(shape) == 0;
  const std::int64_t skipped = empty ? 0 : static_cast<std::int64_t>(first) * tensor.strides()[dim];
  return tensor.view(std::move(shape), tensor.strides(), tensor.offset() + skipped);
}

Tensor broadcast(const Tensor& tensor, const Shape& shape) {
  if (tensor.rank() > shape.size()) misfit(tensor, shape);
  Shape strides(shape.size(), 0);
  for (std::size_t dim = 0; dim < tensor.rank(); ++dim) {
    const std::size_t place = shape.size() - tensor.rank() + dim;
    if (tensor.shape()[dim] == shape[place]) {
      strides[place] = tensor.strides()[dim];
    } else if (tensor.shape()[dim] != 1) {
      misfit(tensor, shape);
    }
  }
  return tensor.view(shape, std::move(strides), tensor.offset());
}

Tensor reshaped(const Tensor& tensor, const Shape& shape) {
  if (element_count(shape) != tensor.size()) misfit(tensor, shape);
  if (auto strides = strides_for(tensor, shape)) {
    return tensor.view(shape, *std::move(strides), tensor.offset());
  }
  return reshaped(tensor.contiguous(), shape);
}

}  // namespace samebits
