// Shapes and views of arrays. Nothing here touches their elements.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <utility>

#include "core/error.h"
#include "kernels/operators/abi.h"

namespace samebits::operators {

// An index or a dimension is out of range.
class BadIndex : public Error {
 public:
  using Error::Error;
};

// These throw Unsupported beyond Dims::kMost dimensions.
void append(Dims& dims, Index value);
Dims dims_of(std::initializer_list<Index> values);
Dims joined(Dims first, const Dims& second);
// Those from `begin` to before `end`, or to the last.
Dims part_of(const Dims& dims, int begin, int end = Dims::kMost);

bool operator==(const Dims& a, const Dims& b);
Index product_of(const Dims& dims);
std::string text_of(const Dims& dims);
// Throws Error if they do not broadcast.
Dims broadcast(const Dims& a, const Dims& b);
// A negative dimension counts from the end. A scalar counts as a vector.
int dimension_in(Index dim, int rank);

// Dimensions from the fastest to the slowest.
using Order = Dims;
Order row_major(int rank);
// As PyTorch lays out the result of an element-wise operator on these arrays, of one shape.
Order order_of(std::span<const Array* const> arrays, int rank);
Order order_of(const Array& array);
Order channels_last(int rank);
Dims strides_for(const Dims& shape, const Order& order);

inline bool is_present(const Array& array) { return array.handle != Array::kAbsent; }
inline int rank_of(const Array& array) { return array.shape.size(); }
inline Index size_of(const Array& array) { return product_of(array.shape); }
// Whether it is laid out so, without gaps.
bool has_order(const Array& array, const Order& order);
bool is_contiguous(const Array& array);
bool is_channels_last(const Array& array);
// False only if no two of its elements share memory.
bool may_repeat(const Array& array);
// False only if writing each element of `out` spoils no other element of `in`.
bool may_collide(const Array& out, const Array& in);

Array moved_by(Array array, Index elements);
Array expanded(const Array& array, const Dims& shape);
Array narrowed(Array array, int dim, Index start, Index length);
Array permuted(const Array& array, const Dims& dims);
// One dimension becomes `count` groups.
Array split(const Array& array, int dim, Index count);
// Of a contiguous array.
Array reshaped(Array array, const Dims& shape);
inline Array flat(const Array& array) { return reshaped(array, dims_of({size_of(array)})); }
// Puts dimensions of size 1 before and after those that it has.
Array padded_with_ones(const Array& array, int before, int after);

// Over these dimensions in row-major order. Throws Unsupported if too many cannot be merged.
void extend(portable::Walk& walk, const Array& array, int begin, int end);
portable::Walk walk_of(const Array& array, int begin, int end);
portable::Memory memory_of(const Array& array);
portable::View view_of(const Array& array);

}  // namespace samebits::operators
