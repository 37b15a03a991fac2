#include "trace/aten/pointwise/mapping.h"

#include <cstring>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/pointwise/rows.h"

namespace samebits::aten::pointwise {
namespace {

// Only as large as the indices need: 1 where none of them varies.
Shape varying_shape(const Mapping& mapping) {
  Shape shape(mapping.shape.size(), 1);
  for (const Lookup& lookup : mapping.lookups) {
    const Tensor spread = broadcast(lookup.indices, mapping.shape);
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      if (spread.strides()[dim] != 0) shape[dim] = mapping.shape[dim];
    }
  }
  return shape;
}

// A mask stands for the coordinates of its set elements, in as many dimensions as it has.
void add_mask(const Tensor& mask, std::size_t first_dim, std::vector<Lookup>& lookups) {
  const Tensor flags = mask.contiguous();
  std::vector<std::int64_t> set;
  for (std::int64_t i = 0, size = static_cast<std::int64_t>(flags.size()); i < size; ++i) {
    if (flags.data()[i] != std::byte{0}) set.push_back(i);
  }
  for (std::size_t dim = mask.rank(); dim-- > 0;) {
    const Tensor coordinates(Format::int64, {std::ssize(set)});
    for (std::size_t i = 0; i < set.size(); ++i) {
      coordinates.data_as<std::int64_t>()[i] = set[i] % mask.shape()[dim];
      set[i] /= mask.shape()[dim];
    }
    lookups.push_back({first_dim + dim, coordinates});
  }
}

Shape joint_shape(const std::vector<Lookup>& lookups) {
  Shape joint;
  for (const Lookup& lookup : lookups) {
    const Shape& shape = lookup.indices.shape();
    if (shape.size() > joint.size()) joint.insert(joint.begin(), shape.size() - joint.size(), 1);
    for (std::size_t dim = 0; dim < shape.size(); ++dim) {
      if (shape[dim] != 1) joint[joint.size() - shape.size() + dim] = shape[dim];
    }
  }
  return joint;
}

// The dimensions of the indices stand where the indexed ones did, or first if those lie apart.
Mapping by_lookups(const Shape& table, std::vector<Lookup> lookups) {
  std::ranges::sort(lookups, {}, &Lookup::dim);
  if (lookups.empty() || lookups.back().dim >= table.size()) {
    throw Unsupported("the indices name no dimension");
  }
  const bool adjacent = lookups.back().dim - lookups.front().dim + 1 == lookups.size();
  const std::size_t place = adjacent ? lookups.front().dim : 0;
  const std::size_t trailing = table.size() - lookups.size() - place;
  const Shape joint = joint_shape(lookups);
  Mapping mapping;
  for (std::size_t dim = 0; dim < table.size(); ++dim) {
    if (dim == place) {
      mapping.shape.insert(mapping.shape.end(), joint.begin(), joint.end());
      mapping.follows.resize(mapping.shape.size());
    }
    if (std::ranges::count(lookups, dim, &Lookup::dim) > 0) continue;
    mapping.shape.push_back(table[dim]);
    mapping.follows.emplace_back(dim);
  }
  for (Lookup& lookup : lookups) {
    Shape shape = lookup.indices.shape();
    shape.resize(shape.size() + trailing, 1);
    lookup.indices = reshaped(lookup.indices, shape);
  }
  mapping.lookups = std::move(lookups);
  return mapping;
}

}  // namespace

Located locate(const Tensor& table, const Mapping& mapping) {
  Shape strides;
  for (const auto& dim : mapping.follows) strides.push_back(dim ? table.strides().at(*dim) : 0);
  const Tensor base = table.view(mapping.shape, strides, table.offset());
  if (base.size() == 0) return {base, Tensor(Format::int64, mapping.shape)};
  const Tensor offsets(Format::int64, varying_shape(mapping));
  for (const Lookup& lookup : mapping.lookups) {
    const std::int64_t extent = table.shape().at(lookup.dim);
    const std::int64_t stride = table.strides()[lookup.dim];
    const Tensor spread = broadcast(lookup.indices, mapping.shape);
    const auto add = [&](std::span<const Row> rows, std::size_t length) {
      for (std::size_t i = 0; i < length; ++i) {
        const std::int64_t index = rows[1].integer(i);
        if (index < -extent || index >= extent) throw Unsupported("an index is out of range");
        *reinterpret_cast<std::int64_t*>(rows[0].at(i)) +=
            (index < 0 ? index + extent : index) * stride;
      }
    };
    for_each_row({offsets, spread.view(offsets.shape(), spread.strides(), spread.offset())}, add);
  }
  return {base, broadcast(offsets, mapping.shape)};
}

Tensor with_a_dimension(const Tensor& tensor) {
  return tensor.rank() == 0 ? reshaped(tensor, {1}) : tensor;
}

Mapping by_elements(std::size_t dim, const Tensor& indices) {
  Mapping mapping{.shape = with_a_dimension(indices).shape(), .lookups = {{dim, indices}}};
  for (std::size_t other = 0; other < mapping.shape.size(); ++other) {
    mapping.follows.push_back(other == dim ? std::nullopt : std::optional(other));
  }
  return mapping;
}

Mapping by_slices(const Shape& table, std::size_t dim, const Tensor& indices) {
  return by_lookups(table, {{dim, indices}});
}

Mapping by_index_list(const Binder& binder, const Shape& table) {
  std::vector<Lookup> lookups;
  for (std::size_t i = 0, dim = 0; i < binder.length("indices"); ++i) {
    if (!binder.has({"indices", i})) {
      ++dim;
      continue;
    }
    const Tensor& indices = binder.tensor({"indices", i});
    if (indices.format() != Format::boolean && indices.format() != Format::uint8) {
      lookups.push_back({dim++, indices});
      continue;
    }
    if (indices.rank() == 0) throw Unsupported("a mask has no dimensions");
    add_mask(indices, dim, lookups);
    dim += indices.rank();
  }
  return by_lookups(table, std::move(lookups));
}

Tensor gathered(const Tensor& table, const Mapping& mapping) {
  Tensor dense(table.format(), mapping.shape);
  const auto [base, offsets] = locate(table, mapping);
  for_each_row({dense, base, offsets}, [](std::span<const Row> rows, std::size_t length) {
    const bool at_once = rows[2].step == 0 && rows[1].step == rows[0].step;
    const std::size_t run = at_once ? length : 1;
    for (std::size_t i = 0; i < length; i += run) {
      std::memcpy(rows[0].at(i), rows[1].from(i, rows[2].integer(i)).first, run * rows[0].width);
    }
  });
  return dense;
}

std::vector<std::int64_t> table_offsets(const Tensor& table, const Mapping& mapping) {
  const auto [base, offsets] = locate(table, mapping);
  std::vector<std::int64_t> result;
  result.reserve(base.size());
  const Tensor in_logical_order(Format::uint8, mapping.shape);
  for_each_row({in_logical_order, base, offsets}, [&](std::span<const Row> rows, std::size_t n) {
    const auto width = static_cast<std::int64_t>(rows[1].width);
    for (std::size_t i = 0; i < n; ++i) {
      result.push_back(((rows[1].at(i) - table.data()) / width) + rows[2].integer(i));
    }
  });
  return result;
}

}  // namespace samebits::aten::pointwise
