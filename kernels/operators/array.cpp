#include "kernels/operators/array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace samebits::operators {
namespace {

// Positive if `first` should be the slower, negative if the faster, and 0 if no array says.
int compare_dimensions(std::span<const Array* const> arrays, Index first, Index second) {
  const auto a = static_cast<int>(first);
  const auto b = static_cast<int>(second);
  for (const Array* const array : arrays) {
    if (array->strides[a] == 0 || array->strides[b] == 0) continue;
    if (array->strides[a] != array->strides[b])
      return array->strides[a] < array->strides[b] ? -1 : 1;
    if (array->shape[a] > array->shape[b]) return 1;
  }
  return 0;
}

const std::byte* end_of(const Array& array) {
  Index last = 0;
  for (int dim = 0; dim < rank_of(array); ++dim)
    last += (array.shape[dim] - 1) * array.strides[dim];
  return static_cast<const std::byte*>(moved_by(array, last + 1).data);
}

}  // namespace

void append(Dims& dims, Index value) {
  if (dims.count == Dims::kMost) throw Unsupported(fmt::format("over {} dimensions", Dims::kMost));
  dims.values[dims.count++] = value;
}

Dims dims_of(std::initializer_list<Index> values) {
  Dims dims;
  for (const Index value : values) append(dims, value);
  return dims;
}

Dims joined(Dims first, const Dims& second) {
  for (const Index value : second) append(first, value);
  return first;
}

Dims part_of(const Dims& dims, int begin, int end) {
  Dims part;
  for (int dim = begin; dim < std::min(end, dims.size()); ++dim) append(part, dims[dim]);
  return part;
}

bool operator==(const Dims& a, const Dims& b) { return std::ranges::equal(a, b); }

Index product_of(const Dims& dims) {
  return std::accumulate(dims.begin(), dims.end(), Index{1}, std::multiplies());
}

std::string text_of(const Dims& dims) {
  return fmt::format("[{}]", fmt::join(dims.begin(), dims.end(), ", "));
}

Dims broadcast(const Dims& a, const Dims& b) {
  Dims longer = a.size() < b.size() ? b : a;
  const Dims& shorter = a.size() < b.size() ? a : b;
  for (int dim = 0; dim < shorter.size(); ++dim) {
    Index& extent = longer[dim + longer.size() - shorter.size()];
    if (extent != shorter[dim] && extent != 1 && shorter[dim] != 1) {
      throw Error(fmt::format("the sizes {} and {} do not broadcast", text_of(a), text_of(b)));
    }
    if (extent == 1) extent = shorter[dim];
  }
  return longer;
}

int dimension_in(Index dim, int rank) {
  rank = std::max(rank, 1);
  if (dim < -rank || dim >= rank) {
    throw BadIndex(fmt::format("dimension {} is out of range for {} dimensions", dim, rank));
  }
  return static_cast<int>(dim < 0 ? dim + rank : dim);
}

Order row_major(int rank) {
  Order order{.count = rank};
  for (int place = 0; place < rank; ++place) order[place] = rank - 1 - place;
  return order;
}

Order order_of(std::span<const Array* const> arrays, int rank) {
  Order order = row_major(rank);
  for (int next = 1; next < rank; ++next) {
    for (int moving = next, other = next - 1; other >= 0; --other) {
      const int comparison = compare_dimensions(arrays, order[other], order[moving]);
      if (comparison < 0) break;
      if (comparison > 0) std::swap(order[other], order[std::exchange(moving, other)]);
    }
  }
  return order;
}

Order order_of(const Array& array) {
  const Array* const only = &array;
  return is_contiguous(array) ? row_major(rank_of(array)) : order_of({&only, 1}, rank_of(array));
}

Order channels_last(int rank) {
  return joined(joined(dims_of({1}), part_of(row_major(rank), 0, rank - 2)), dims_of({0}));
}

Dims strides_for(const Dims& shape, const Order& order) {
  Dims strides = shape;
  Index stride = 1;
  for (const Index place : order) {
    strides[static_cast<int>(place)] = stride;
    stride *= std::max<Index>(shape[static_cast<int>(place)], 1);
  }
  return strides;
}

bool has_order(const Array& array, const Order& order) {
  Index expected = 1;
  for (const Index place : order) {
    const auto dim = static_cast<int>(place);
    if (array.shape[dim] != 1 && array.strides[dim] != expected) return size_of(array) == 0;
    expected *= array.shape[dim];
  }
  return true;
}

bool is_contiguous(const Array& array) { return has_order(array, row_major(rank_of(array))); }

bool is_channels_last(const Array& array) {
  const int rank = rank_of(array);
  return (rank == 4 || rank == 5) && !is_contiguous(array) && has_order(array, channels_last(rank));
}

bool may_repeat(const Array& array) {
  Index reach = 0;
  for (const Index place : order_of(array)) {
    const auto dim = static_cast<int>(place);
    if (array.shape[dim] > 1 && array.strides[dim] <= reach) return size_of(array) > 0;
    reach += (array.shape[dim] - 1) * array.strides[dim];
  }
  return false;
}

bool may_collide(const Array& out, const Array& in) {
  if (out.data == in.data && out.storage == in.storage && out.shape == in.shape &&
      out.strides == in.strides)
    return false;
  return std::less<const void*>()(out.data, end_of(in)) &&
         std::less<const void*>()(in.data, end_of(out));
}

Array moved_by(Array array, Index elements) {
  if (array.data != nullptr)
    array.data = static_cast<std::byte*>(array.data) + (elements * width_of(array.storage));
  return array;
}

Array expanded(const Array& array, const Dims& shape) {
  if (array.shape == shape) return array;
  if (broadcast(array.shape, shape) != shape) {
    throw Error(
        fmt::format("the size {} does not broadcast to {}", text_of(array.shape), text_of(shape)));
  }
  Array result = array;
  result.shape = shape;
  result.strides = {.count = shape.size()};
  const int added = shape.size() - rank_of(array);
  for (int dim = 0; dim < rank_of(array); ++dim) {
    if (array.shape[dim] == shape[dim + added]) result.strides[dim + added] = array.strides[dim];
  }
  return result;
}

Array narrowed(Array array, int dim, Index start, Index length) {
  array.shape[dim] = length;
  return moved_by(array, start * array.strides[dim]);
}

Array permuted(const Array& array, const Dims& dims) {
  Array result = array;
  result.shape.count = result.strides.count = dims.size();
  for (int place = 0; place < dims.size(); ++place) {
    result.shape[place] = array.shape[static_cast<int>(dims[place])];
    result.strides[place] = array.strides[static_cast<int>(dims[place])];
  }
  return result;
}

Array split(const Array& array, int dim, Index count) {
  if (count <= 0 || array.shape[dim] % count != 0) {
    throw Error(fmt::format("dimension {} of {} cannot be split into {} groups", dim,
                            text_of(array.shape), count));
  }
  Array result = array;
  result.shape = joined(part_of(array.shape, 0, dim + 1), part_of(array.shape, dim));
  result.strides = joined(part_of(array.strides, 0, dim + 1), part_of(array.strides, dim));
  result.shape[dim] = count;
  result.shape[dim + 1] /= count;
  result.strides[dim] *= result.shape[dim + 1];
  return result;
}

Array reshaped(Array array, const Dims& shape) {
  if (size_of(array) != product_of(shape)) {
    throw Error(fmt::format("expected {} elements, as in {}, but got the size {}",
                            product_of(shape), text_of(shape), text_of(array.shape)));
  }
  array.shape = shape;
  array.strides = strides_for(shape, row_major(shape.size()));
  return array;
}

Array padded_with_ones(const Array& array, int before, int after) {
  Array result = array;
  result.shape = result.strides = {};
  for (int dim = -before; dim < rank_of(array) + after; ++dim) {
    const bool own = dim >= 0 && dim < rank_of(array);
    append(result.shape, own ? array.shape[dim] : 1);
    append(result.strides, own ? array.strides[dim] : 0);
  }
  return result;
}

void extend(portable::Walk& walk, const Array& array, int begin, int end) {
  for (int dim = end; dim-- > begin;) {
    if (walk.extend(array.shape[dim], array.strides[dim])) continue;
    throw Unsupported(
        fmt::format("over {} separately strided dimensions", portable::Walk::kMostDimensions));
  }
}

portable::Walk walk_of(const Array& array, int begin, int end) {
  portable::Walk walk;
  extend(walk, array, begin, end);
  return walk;
}

portable::Memory memory_of(const Array& array) {
  if (array.on_host) throw Error("expected all tensors to be on one device, but one is on the CPU");
  return {.data = array.data, .storage = array.storage};
}

portable::View view_of(const Array& array) {
  return {memory_of(array), walk_of(array, 0, rank_of(array))};
}

}  // namespace samebits::operators
