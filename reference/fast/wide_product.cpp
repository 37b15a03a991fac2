// A blocked matrix product after Goto and van de Geijn: blocks of both operands are widened and
// packed into panels that stay in cache, and one tile of the result stays in registers.
#include "reference/fast/wide_product.h"

#include <algorithm>
#include <array>
#include <new>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/fast/wide_product.cpp"
#include <hwy/foreach_target.h>
// The rest of Highway must follow foreach_target.h.
#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace samebits::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kMostLanes = 8;
using Doubles = hn::CappedTag<double, kMostLanes>;
using Vector = hn::Vec<Doubles>;

// A tile is 6 rows of 2 vectors, which with its operands fills AVX2's 16 registers.
constexpr std::size_t kTileRows = 6;
// Few rows, so that the result is read nearly in memory order, which hardware prefetches.
constexpr std::size_t kBlockRows = 2 * kTileRows;
constexpr std::size_t kBlockDepth = 128;
constexpr std::size_t kBlockColumns = 512;

std::size_t tile_columns() { return 2 * hn::Lanes(Doubles()); }

// Part of a row-major matrix.
template <class T>
struct Window {
  T* first;
  std::size_t stride;

  [[nodiscard]] T* row(std::size_t index) const { return first + (index * stride); }
  [[nodiscard]] Window from(std::size_t top, std::size_t left) const {
    return {row(top) + left, stride};
  }
};

hwy::AlignedFreeUniquePtr<double[]> zeroed_panels(std::size_t count) {
  auto panels = hwy::AllocateAligned<double>(count);
  if (!panels) throw std::bad_alloc();
  std::fill_n(panels.get(), count, 0.0);
  return panels;
}

// In both packings, places past the matrix's edge keep their old contents: they reach only those
// elements of a tile that are dropped.
template <class T>
void pack_rows(Window<const T> a, const MatrixShape& block, double* panels) {
  for (std::size_t row = 0; row < block.rows; ++row) {
    const std::size_t place = row % kTileRows;
    double* to = panels + ((row - place) * block.depth) + place;
    const T* from = a.row(row);
    for (std::size_t k = 0; k < block.depth; ++k) to[k * kTileRows] = from[k];
  }
}

HWY_INLINE Vector widened(const double* from) { return hn::LoadU(Doubles(), from); }
HWY_INLINE Vector widened(const float* from) {
  return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), from));
}

template <class T>
void pack_columns(Window<const T> b, const MatrixShape& block, double* panels) {
  const Doubles d;
  const std::size_t width = tile_columns();
  for (std::size_t k = 0; k < block.depth; ++k) {
    for (std::size_t left = 0; left < block.columns; left += width) {
      double* to = panels + (left * block.depth) + (k * width);
      const T* from = b.row(k) + left;
      if (left + width > block.columns) {
        std::copy_n(from, block.columns - left, to);
        break;
      }
      hn::Store(widened(from), d, to);
      hn::Store(widened(from + (width / 2)), d, to + (width / 2));
    }
  }
}

HWY_INLINE void load_row(const double* from, Vector& left, Vector& right) {
  left = hn::LoadU(Doubles(), from);
  right = hn::LoadU(Doubles(), from + hn::Lanes(Doubles()));
}

HWY_INLINE void store_row(Vector left, Vector right, double* to) {
  hn::StoreU(left, Doubles(), to);
  hn::StoreU(right, Doubles(), to + hn::Lanes(Doubles()));
}

HWY_INLINE void add_to_row(double a, Vector b_left, Vector b_right, Vector& left, Vector& right) {
  const Vector factor = hn::Set(Doubles(), a);
  left = hn::MulAdd(factor, b_left, left);
  right = hn::MulAdd(factor, b_right, right);
}

void add_to_tile(const double* a, const double* b, std::size_t depth, Window<double> c) {
  // Named one by one, because SVE's vectors cannot be kept in arrays.
  Vector l0, r0, l1, r1, l2, r2, l3, r3, l4, r4, l5, r5, b_left, b_right;
  load_row(c.row(0), l0, r0);
  load_row(c.row(1), l1, r1);
  load_row(c.row(2), l2, r2);
  load_row(c.row(3), l3, r3);
  load_row(c.row(4), l4, r4);
  load_row(c.row(5), l5, r5);
  HWY_UNROLL(2)
  for (std::size_t k = 0; k < depth; ++k, a += kTileRows, b += tile_columns()) {
    load_row(b, b_left, b_right);
    add_to_row(a[0], b_left, b_right, l0, r0);
    add_to_row(a[1], b_left, b_right, l1, r1);
    add_to_row(a[2], b_left, b_right, l2, r2);
    add_to_row(a[3], b_left, b_right, l3, r3);
    add_to_row(a[4], b_left, b_right, l4, r4);
    add_to_row(a[5], b_left, b_right, l5, r5);
  }
  store_row(l0, r0, c.row(0));
  store_row(l1, r1, c.row(1));
  store_row(l2, r2, c.row(2));
  store_row(l3, r3, c.row(3));
  store_row(l4, r4, c.row(4));
  store_row(l5, r5, c.row(5));
}

// A tile that overhangs the result goes through a copy.
void add_to_edge_tile(const double* a, const double* b, const MatrixShape& tile, Window<double> c) {
  std::array<double, kTileRows * 2 * kMostLanes> storage{};
  const Window<double> whole{storage.data(), tile_columns()};
  for (std::size_t i = 0; i < tile.rows; ++i) std::copy_n(c.row(i), tile.columns, whole.row(i));
  add_to_tile(a, b, tile.depth, whole);
  for (std::size_t i = 0; i < tile.rows; ++i) std::copy_n(whole.row(i), tile.columns, c.row(i));
}

void add_to_block(const double* a_panels, const double* b_panels, const MatrixShape& block,
                  Window<double> c) {
  for (std::size_t left = 0; left < block.columns; left += tile_columns()) {
    for (std::size_t top = 0; top < block.rows; top += kTileRows) {
      const double* a = a_panels + (top * block.depth);
      const double* b = b_panels + (left * block.depth);
      const MatrixShape tile{.rows = std::min(kTileRows, block.rows - top),
                             .depth = block.depth,
                             .columns = std::min(tile_columns(), block.columns - left)};
      if (tile.rows == kTileRows && tile.columns == tile_columns()) {
        add_to_tile(a, b, tile.depth, c.from(top, left));
      } else {
        add_to_edge_tile(a, b, tile, c.from(top, left));
      }
    }
  }
}

template <class T>
void add_in_blocks(const T* a, const T* b, double* c, const MatrixShape& shape) {
  const std::size_t most_depth = std::min(kBlockDepth, shape.depth);
  const auto a_panels =
      zeroed_panels(most_depth * std::min(kBlockRows, hwy::RoundUpTo(shape.rows, kTileRows)));
  const auto b_panels = zeroed_panels(
      most_depth * std::min(kBlockColumns, hwy::RoundUpTo(shape.columns, tile_columns())));
  MatrixShape block{};
  for (std::size_t left = 0; left < shape.columns; left += kBlockColumns) {
    block.columns = std::min(kBlockColumns, shape.columns - left);
    for (std::size_t k = 0; k < shape.depth; k += kBlockDepth) {
      block.depth = std::min(kBlockDepth, shape.depth - k);
      pack_columns(Window<const T>{b, shape.columns}.from(k, left), block, b_panels.get());
      for (std::size_t top = 0; top < shape.rows; top += kBlockRows) {
        block.rows = std::min(kBlockRows, shape.rows - top);
        pack_rows(Window<const T>{a, shape.depth}.from(top, k), block, a_panels.get());
        add_to_block(a_panels.get(), b_panels.get(), block,
                     Window<double>{c, shape.columns}.from(top, left));
      }
    }
  }
}

}  // namespace

void add_floats(const float* a, const float* b, double* c, const MatrixShape& shape) {
  add_in_blocks(a, b, c, shape);
}

void add_doubles(const double* a, const double* b, double* c, const MatrixShape& shape) {
  add_in_blocks(a, b, c, shape);
}

}  // namespace samebits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace samebits {

HWY_EXPORT(add_floats);
HWY_EXPORT(add_doubles);

void add_wide_product(const float* a, const float* b, double* c, const MatrixShape& shape) {
  if (shape.rows == 0 || shape.depth == 0 || shape.columns == 0) return;
  HWY_DYNAMIC_DISPATCH(add_floats)(a, b, c, shape);
}

void add_wide_product(const double* a, const double* b, double* c, const MatrixShape& shape) {
  if (shape.rows == 0 || shape.depth == 0 || shape.columns == 0) return;
  HWY_DYNAMIC_DISPATCH(add_doubles)(a, b, c, shape);
}

}  // namespace samebits
#endif
