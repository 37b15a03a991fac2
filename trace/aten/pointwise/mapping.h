// How an indexing operator pairs each element of a dense tensor with an element of a table. A
// gather reads the table that way, and a scatter writes it.
#pragma once

#include <optional>

#include "trace/aten/binder.h"

namespace samebits::aten::pointwise {

struct Lookup {
  std::size_t dim;  // of the table
  Tensor indices;   // they broadcast to the dense shape; negative ones count from the end
};

struct Mapping {
  Shape shape;  // of the dense tensor
  // For each of its dimensions, the table's that it walks along, if any.
  std::vector<std::optional<std::size_t>> follows;
  std::vector<Lookup> lookups;
};

// Both have the dense shape. Each element of the table lies its offset beyond the one in `base`.
struct Located {
  Tensor base;
  Tensor offsets;
};

Located locate(const Tensor& table, const Mapping& mapping);

// Indexing treats a tensor without dimensions as a vector.
Tensor with_a_dimension(const Tensor& tensor);

// As gather and scatter: an index for each element.
Mapping by_elements(std::size_t dim, const Tensor& indices);
// As index_select and embedding: the dimensions of the indices take the place of `dim`.
Mapping by_slices(const Shape& table, std::size_t dim, const Tensor& indices);
// As NumPy's advanced indexing, by the argument `indices`.
Mapping by_index_list(const Binder& binder, const Shape& table);

// The dense tensor, as a copy.
Tensor gathered(const Tensor& table, const Mapping& mapping);
// For each dense element in logical order, how far its element lies beyond the table's first.
std::vector<std::int64_t> table_offsets(const Tensor& table, const Mapping& mapping);

}  // namespace samebits::aten::pointwise
