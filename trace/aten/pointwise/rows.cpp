#include "trace/aten/pointwise/rows.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/error.h"

namespace samebits::aten::pointwise {
namespace {

// A dimension, or several that one step of each tensor walks through.
struct Stretch {
  std::size_t length;
  std::vector<std::size_t> steps;
};

// Outermost first, and at least one.
std::vector<Stretch> stretches_of(const std::vector<Tensor>& tensors) {
  std::vector<Stretch> stretches;
  for (const std::size_t dim : memory_order(tensors.front())) {
    Stretch inner{tensors.front().extent(dim), {}};
    if (inner.length == 1) continue;
    for (const Tensor& tensor : tensors) {
      inner.steps.push_back(static_cast<std::size_t>(tensor.strides()[dim]) *
                            size_of(tensor.format()));
    }
    const auto follows = [&](std::size_t outer, std::size_t step) {
      return outer == step * inner.length;
    };
    if (!stretches.empty() && std::ranges::equal(stretches.back().steps, inner.steps, follows)) {
      inner.length *= stretches.back().length;
      stretches.pop_back();
    }
    stretches.push_back(std::move(inner));
  }
  if (stretches.empty()) stretches.push_back({1, std::vector<std::size_t>(tensors.size())});
  return stretches;
}

}  // namespace

std::int64_t Row::integer(std::size_t i) const {
  if (format != Format::int64) return static_cast<std::int64_t>(number(i));
  std::int64_t value = 0;
  std::memcpy(&value, at(i), sizeof value);
  return value;
}

void for_each_row(const std::vector<Tensor>& tensors,
                  const std::function<void(std::span<const Row>, std::size_t)>& visit) {
  for (const Tensor& tensor : tensors) {
    if (tensor.shape() == tensors.front().shape()) continue;
    throw Unsupported("the shapes " + shape_text(tensors.front().shape()) + " and " +
                      shape_text(tensor.shape()) + " should be equal");
  }
  const std::size_t size = tensors.front().size();
  if (size == 0) return;
  const std::vector<Stretch> stretches = stretches_of(tensors);
  const Stretch& inner = stretches.back();
  std::vector<Row> rows;
  rows.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    rows.push_back(
        {tensor.data(), inner.steps[rows.size()], tensor.format(), size_of(tensor.format())});
  }
  std::vector<std::size_t> position(stretches.size() - 1);
  for (std::size_t done = 0; done < size; done += inner.length) {
    visit(rows, inner.length);
    for (std::size_t dim = position.size(); dim-- > 0;) {
      const auto& [length, steps] = stretches[dim];
      if (++position[dim] < length) {
        for (std::size_t t = 0; t < rows.size(); ++t) rows[t].first += steps[t];
        break;
      }
      position[dim] = 0;
      for (std::size_t t = 0; t < rows.size(); ++t) rows[t].first -= steps[t] * (length - 1);
    }
  }
}

std::uint64_t logical_index(const Tensor& tensor, const std::byte* element) {
  auto rest = static_cast<std::size_t>(element - tensor.data()) / size_of(tensor.format());
  std::vector<std::size_t> position(tensor.rank());
  for (const std::size_t dim : memory_order(tensor)) {
    const auto stride = static_cast<std::size_t>(tensor.strides()[dim]);
    if (stride != 0) position[dim] = std::min(rest / stride, tensor.extent(dim) - 1);
    rest -= position[dim] * stride;
  }
  std::uint64_t index = 0;
  for (std::size_t dim = 0; dim < tensor.rank(); ++dim) {
    index = (index * tensor.extent(dim)) + position[dim];
  }
  return index;
}

std::vector<std::size_t> memory_order(const Tensor& tensor) {
  std::vector<std::size_t> order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  if (tensor.is_contiguous()) return order;
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t dim) { return tensor.strides()[dim]; });
  return order;
}

Tensor integers_of(const Shape& shape, std::span<const std::int64_t> values) {
  Tensor tensor(Format::int64, shape);
  std::ranges::copy(values.first(tensor.size()), tensor.data_as<std::int64_t>());
  return tensor;
}

std::vector<std::int64_t> integers_in(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  const std::size_t width = size_of(dense.format());
  const Row row{dense.data(), width, dense.format(), width};
  std::vector<std::int64_t> values(dense.size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = row.integer(i);
  return values;
}

std::int64_t wrapped(std::int64_t value, Format format) {
  if (format == Format::boolean) return value != 0 ? 1 : 0;
  if (format == Format::uint8) return value & 0xff;
  const std::size_t dropped = 64 - (8 * size_of(format));
  return (value << dropped) >> dropped;
}

}  // namespace samebits::aten::pointwise
