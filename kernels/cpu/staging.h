// Moves pieces of a view, in any layout and format, to and from the plain arrays of loops.h.
#pragma once

#include <algorithm>

#include "kernels/cpu/loops.h"

namespace samebits::cpu {

// Elements that are staged at once.
inline constexpr Index kPiece = portable::kSumBlock;

template <class T>
using Piece = std::array<T, kPiece>;

// Calls visit(i, offset, length) for each run of the elements first + i along the fastest
// dimension.
template <class Visit>
void for_each_run(const portable::Walk& walk, Index first, Index count, Visit visit) {
  if (count <= 0) return;
  if (walk.rank == 1) return visit(0, first * walk.strides[0], count);
  std::array<Index, portable::Walk::kMostDimensions> place{};
  Index offset = 0;
  for (int dim = 0; dim < walk.rank; first /= walk.extents[dim++]) {
    place[dim] = first % walk.extents[dim];
    offset += place[dim] * walk.strides[dim];
  }
  for (Index i = 0; i < count;) {
    const Index length = std::min(count - i, walk.extents[0] - place[0]);
    visit(i, offset, length);
    i += length;
    offset -= std::exchange(place[0], 0) * walk.strides[0];
    for (int dim = 1; dim < walk.rank; ++dim) {
      offset += walk.strides[dim];
      if (++place[dim] < walk.extents[dim]) break;
      offset -= std::exchange(place[dim], 0) * walk.strides[dim];
    }
  }
}

inline void list_offsets(const portable::Walk& walk, Index first, Index count, Index* offsets) {
  const Index stride = walk.strides[0];
  for_each_run(walk, first, count, [&](Index i, Index offset, Index length) {
    for (Index j = 0; j < length; ++j) offsets[i + j] = offset + (j * stride);
  });
}

// Whether those elements lie along the fastest dimension.
inline bool is_one_run(const portable::Walk& walk, Index first, Index count) {
  return walk.rank == 1 || (first % walk.extents[0]) + count <= walk.extents[0];
}

template <class From, class To>
void copy_run(const From* __restrict from, Index from_step, To* __restrict to, Index to_step,
              Index count) {
  if (from_step == 1 && to_step == 1) {
    for (Index i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
  } else {
    for (Index i = 0; i < count; ++i) to[i * to_step] = static_cast<To>(from[i * from_step]);
  }
}

template <class T>
void gather(const portable::View& view, Index first, Index count, T* to) {
  const Index stride = view.strides[0];
  for_each_run(view, first, count, [&](Index i, Index offset, Index length) {
    if (view.storage == portable::Storage::float32) {
      copy_run(view.as<float>() + offset, stride, to + i, 1, length);
    } else if (view.storage >= portable::Storage::uint8) {
      copy_run(view.as<std::uint8_t>() + offset, stride, to + i, 1, length);
    } else {
      for (Index j = 0; j < length; ++j) to[i + j] = view.load<T>(offset + (j * stride));
    }
  });
}

template <class T>
void scatter(const T* from, const portable::View& view, Index first, Index count) {
  const Index stride = view.strides[0];
  for_each_run(view, first, count, [&](Index i, Index offset, Index length) {
    if (view.storage == portable::Storage::float32) {
      copy_run(from + i, 1, view.as<float>() + offset, stride, length);
    } else if (view.storage >= portable::Storage::uint8) {
      copy_run(from + i, 1, view.as<std::uint8_t>() + offset, stride, length);
    } else {
      for (Index j = 0; j < length; ++j) view.store(offset + (j * stride), from[i + j]);
    }
  });
}

// The elements where they lie, if they are such an array there; else null.
template <class T>
T* in_place(const portable::View& view, Index first, Index count) {
  const bool plain = view.storage == portable::kStorageOf<T> && view.strides[0] == 1 &&
                     is_one_run(view, first, count);
  return plain ? view.as<T>() + view.offset_of(first) : nullptr;
}

// The elements where they lie, or else gathered into `spare`. Null for a view that is absent.
template <class T>
T* staged(const portable::View& view, Index first, Index count, Piece<T>& spare) {
  if (!view.present() || count == 0) return nullptr;
  if (T* const found = in_place<T>(view, first, count)) return found;
  gather(view, first, count, spare.data());
  return spare.data();
}

}  // namespace samebits::cpu
