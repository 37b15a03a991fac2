// A tensor as a kernel sees it: elements in logical order, wherever the layout puts them.
#pragma once

#include <cstdint>

#include "kernels/portable/half.h"

namespace samebits::portable {

using Index = std::int64_t;

enum class Storage : std::uint8_t {
  float64,
  float32,
  bfloat16,
  float16,
  int64,
  int32,
  int16,
  int8,
  uint8,
  boolean,
};

SAMEBITS_PORTABLE constexpr bool is_floating(Storage storage) { return storage < Storage::int64; }

SAMEBITS_PORTABLE constexpr Index width_of(Storage storage) {
  if (storage == Storage::float64 || storage == Storage::int64) return 8;
  if (storage == Storage::float32 || storage == Storage::int32) return 4;
  return storage < Storage::int8 ? 2 : 1;
}

template <class Real>
inline constexpr Storage kStorageOf = sizeof(Real) == 8 ? Storage::float64 : Storage::float32;

// Kernels compute in a type `Real`, which is float or double.
struct Memory {
  void* data = nullptr;  // null for an operand that is absent
  Storage storage = Storage::float32;

  [[nodiscard]] SAMEBITS_PORTABLE bool present() const { return data != nullptr; }

  template <class T>
  [[nodiscard]] SAMEBITS_PORTABLE T* as() const {
    return static_cast<T*>(data);
  }

  // Exact, unless `Real` is too narrow.
  template <class Real>
  [[nodiscard]] SAMEBITS_PORTABLE Real load(Index offset) const {
    if (storage == Storage::float32) return as<float>()[offset];
    if (storage == Storage::float64) return static_cast<Real>(as<double>()[offset]);
    return load_other<Real>(offset);
  }

  // A 16-bit result is rounded to float32 first.
  template <class Real>
  SAMEBITS_PORTABLE void store(Index offset, Real value) const {
    if (storage == Storage::float32) {
      as<float>()[offset] = static_cast<float>(value);
    } else if (storage == Storage::float64) {
      as<double>()[offset] = value;
    } else if (is_floating(storage)) {
      store_half(offset, static_cast<float>(value));
    } else {
      store_integer(offset, static_cast<std::int64_t>(value));
    }
  }

  __attribute__((noinline)) SAMEBITS_PORTABLE void store_integer(Index offset,
                                                                 std::int64_t value) const {
    const Index width = width_of(storage);
    if (width == 8) as<std::int64_t>()[offset] = value;
    if (width == 4) as<std::int32_t>()[offset] = static_cast<std::int32_t>(value);
    if (width == 2) as<std::int16_t>()[offset] = static_cast<std::int16_t>(value);
    if (width == 1) as<std::uint8_t>()[offset] = static_cast<std::uint8_t>(value);
  }

 private:
  // Inlining the rare formats into every access would multiply nvcc's time.
  template <class Real>
  [[nodiscard]] __attribute__((noinline)) SAMEBITS_PORTABLE Real load_other(Index offset) const {
    switch (storage) {
      case Storage::bfloat16:
        return from_bfloat16(as<std::uint16_t>()[offset]);
      case Storage::float16:
        return from_float16(as<std::uint16_t>()[offset]);
      case Storage::int64:
        return static_cast<Real>(as<std::int64_t>()[offset]);
      case Storage::int32:
        return static_cast<Real>(as<std::int32_t>()[offset]);
      case Storage::int16:
        return as<std::int16_t>()[offset];
      case Storage::int8:
        return as<std::int8_t>()[offset];
      default:
        return as<std::uint8_t>()[offset];
    }
  }

  __attribute__((noinline)) SAMEBITS_PORTABLE void store_half(Index offset, float value) const {
    as<std::uint16_t>()[offset] =
        storage == Storage::bfloat16 ? to_bfloat16(value) : to_float16(value);
  }
};

// Where the elements of a sequence lie.
struct Walk {
  static constexpr int kMostDimensions = 8;

  Index size = 1;
  // Fastest dimension first. Plain arrays, because device code cannot call std::array's members.
  int rank = 1;
  Index extents[kMostDimensions] = {1};  // NOLINT(*-avoid-c-arrays)
  Index strides[kMostDimensions] = {1};  // NOLINT(*-avoid-c-arrays)

  // Adds a slower dimension, merged into the one before if it continues it without a gap. False if
  // there is no room.
  bool extend(Index extent, Index stride) {
    const int last = rank - 1;
    size *= extent;
    if (extent == 1 || size == 0) return true;
    if (extents[last] == 1) {
      extents[last] = extent;
      strides[last] = stride;
    } else if (stride == extents[last] * strides[last]) {
      extents[last] *= extent;
    } else {
      if (rank == kMostDimensions) return false;
      extents[rank] = extent;
      strides[rank++] = stride;
    }
    return true;
  }

  [[nodiscard]] SAMEBITS_PORTABLE Index offset_of(Index index) const {
    return rank == 1 ? index * strides[0] : divided_offset_of(index);
  }

  // Inlining these 64-bit divisions into every access would multiply nvcc's time.
  [[nodiscard]] __attribute__((noinline)) SAMEBITS_PORTABLE Index
  divided_offset_of(Index index) const {
    Index offset = 0;
    for (int dim = 0; dim < rank - 1; ++dim) {
      offset += index % extents[dim] * strides[dim];
      index /= extents[dim];
    }
    return offset + (index * strides[rank - 1]);
  }
};

struct View : Memory, Walk {
  template <class Real>
  [[nodiscard]] SAMEBITS_PORTABLE Real read(Index index) const {
    return load<Real>(offset_of(index));
  }

  template <class Real>
  SAMEBITS_PORTABLE void write(Index index, Real value) const {
    store(offset_of(index), value);
  }
};

}  // namespace samebits::portable
