// One block of a matrix product, chain by chain. Highway includes this file again for each target.
#include <algorithm>
#include <memory>
#include <vector>

#include "kernels/cpu/highway_targets.h"
#include "kernels/cpu/staging.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace samebits::cpu::HWY_NAMESPACE {
namespace {

using portable::kChainTerms;
using portable::kGroupTerms;

#include "kernels/cpu/packs.inc"
// Each of these uses those before it.
#include "kernels/cpu/transposing.inc"

#include "kernels/cpu/product_packing.inc"
#include "kernels/cpu/product_tiles.inc"

// Rows of a that are packed at once.
constexpr Index kPackedRows = 48;
// An operand whose chain spans no more bytes than this is read where it lies.
constexpr Index kCachedBytes = 32768;

template <class Real>
using RowPacker = Packer<Real, kPackedRows>;
template <class Real>
using ColumnPacker = Packer<Real, kTileColumns<Real>>;

template <class Real>
struct Scratch {
  alignas(64) std::array<Real, RowPacker<Real>::kPanel> a;
  alignas(64) std::array<Real, ColumnPacker<Real>::kPanel*(ProductBlock::kMostColumns /
                                                           kTileColumns<Real>)> b;
  alignas(64) std::array<Real, ProductBlock::kFewRows * ProductBlock::kMostColumnsOfFewRows> paused;
  std::vector<Real> group;
  std::vector<Real> total;

  static Scratch& of_thread() {
    thread_local const std::unique_ptr<Scratch> own = std::make_unique<Scratch>();
    return *own;
  }
};

// Adds one chain of every element of a block to `out`.
template <class Real>
struct Chain {
  const portable::Matmul& task;
  Scratch<Real>& scratch;
  Index a_base;
  Index b_base;
  Stretch rows;
  Stretch depth_in_a;
  Stretch depth_in_b;
  Real* out;  // of the first column
  Index out_step;
  Ending ending;

  void run(const Stretch& columns) const {
    const bool few = rows.count <= ProductBlock::kFewRows && is_plain(task.b) &&
                     columns.is_regular() && depth_in_b.is_regular();
    Index done = 0;
    if (few && columns.stride() == 1 && !is_cached(depth_in_b)) {
      done = sweep(columns);
    } else if (few && depth_in_b.stride() == 1 && depth_in_b.count % kLanes<Real> == 0) {
      done = turn(columns);
    }
    for (; done < columns.count; done += ProductBlock::kMostColumns) {
      tile_by_tile({columns.walk, columns.first + done,
                    std::min(ProductBlock::kMostColumns, columns.count - done)},
                   out + done);
    }
  }

 private:
  static bool is_plain(const portable::Memory& memory) {
    return memory.storage == portable::kStorageOf<Real>;
  }

  static bool is_cached(const Stretch& depth) {
    return depth.is_regular() &&
           std::abs(depth.stride()) * depth.count * Index{sizeof(Real)} <= kCachedBytes;
  }

  [[nodiscard]] const Real* first_of_b(const Stretch& columns) const {
    return task.b.template as<Real>() + b_base + columns.start() + depth_in_b.start();
  }

  // A tile that reads these rows of a.
  [[nodiscard]] Tile<Real> tile_for(const Stretch& part) const {
    Tile<Real> tile{.depth = depth_in_a.count, .out_step = out_step, .ending = ending};
    if (is_plain(task.a) && part.is_regular() && is_cached(depth_in_a)) {
      tile.a = task.a.template as<Real>() + a_base + part.start() + depth_in_a.start();
      tile.a_row_step = part.stride();
      tile.a_step = depth_in_a.stride();
    } else {
      RowPacker<Real>::pack(task.a, a_base, part, depth_in_a, scratch.a.data());
      tile.a = scratch.a.data();
      tile.a_row_step = 1;
      tile.a_step = kPackedRows;
    }
    return tile;
  }

  void tile_by_tile(const Stretch& columns, Real* to) const {
    const bool in_place = is_plain(task.b) && columns.is_regular() && columns.stride() == 1 &&
                          columns.count % kLanes<Real> == 0 && is_cached(depth_in_b);
    if (!in_place) ColumnPacker<Real>::pack(task.b, b_base, columns, depth_in_b, scratch.b.data());
    const Real* const b = in_place ? first_of_b(columns) : scratch.b.data();
    const Index panel_step = in_place ? kTileColumns<Real> : ColumnPacker<Real>::kPanel;
    for (Index top = 0; top < rows.count; top += kPackedRows) {
      const Index count = std::min(kPackedRows, rows.count - top);
      Tile<Real> tile = tile_for({rows.walk, rows.first + top, count});
      tile.b_step = in_place ? depth_in_b.stride() : kTileColumns<Real>;
      for (Index row = 0, height = 0; row < count;
           row += height, tile.a += height * tile.a_row_step) {
        height = height_for(count - row);
        tile.b = b;
        for (Index left = 0; left < columns.count;
             left += kTileColumns<Real>, tile.b += panel_step) {
          tile.out = to + ((top + row) * out_step) + left;
          tile.columns = std::min(kTileColumns<Real>, columns.count - left);
          run_tile(tile, height);
        }
      }
    }
  }

  // Two tiles of four rows are faster than one of six and one of two.
  static Index height_for(Index left) {
    return left <= kTileRows ? left : std::min<Index>(kTileRows, (left + 1) / 2);
  }

  // Reads b once, a few whole rows at a time. Returns how many columns are done.
  [[nodiscard]] Index sweep(const Stretch& columns) const {
    constexpr Index kRowsOfB = 8;
    constexpr Index kPausedStep = ProductBlock::kMostColumnsOfFewRows;
    const Index count = columns.count / kLanes<Real> * kLanes<Real>;
    const Tile<Real> whole = tile_for(rows);
    const Real* const b = first_of_b(columns);
    for (Index k = 0; k < whole.depth; k += kRowsOfB) {
      const bool last = k + kRowsOfB >= whole.depth;
      Tile<Real> tile = whole;
      tile.b_step = depth_in_b.stride();
      tile.depth = std::min(kRowsOfB, whole.depth - k);
      tile.out_step = last ? out_step : kPausedStep;
      tile.ending = last ? ending : Ending::paused;
      for (Index left = 0; left < count; left += kTileColumns<Real>) {
        tile.b = b + (k * tile.b_step) + left;
        tile.columns = std::min(kTileColumns<Real>, count - left);
        for (Index row = 0, height = 0; row < rows.count; row += height) {
          height = height_for(rows.count - row);
          Real* const paused = scratch.paused.data() + (row * kPausedStep) + left;
          tile.a = whole.a + (row * tile.a_row_step) + (k * tile.a_step);
          tile.paused = k == 0 ? nullptr : paused;
          tile.out = last ? out + (row * out_step) + left : paused;
          run_tile(tile, height);
        }
      }
    }
    return count;
  }

  // For a transposed b. Returns how many columns are done.
  [[nodiscard]] Index turn(const Stretch& columns) const {
    const int groups = turned_groups<Real>(rows.count, columns.stride());
    const Index width = groups * kLanes<Real>;
    const Index count = columns.count / width * width;
    for (Index row = 0; row < rows.count && count > 0; ++row) {
      const Index offset = a_base + rows.walk.offset_of(rows.first + row);
      gather({{static_cast<std::byte*>(task.a.data) + (offset * width_of(task.a.storage)),
               task.a.storage},
              depth_in_a.walk},
             depth_in_a.first, depth_in_a.count, scratch.a.data() + (row * kChainTerms));
    }
    Tile<Real> tile{.a = scratch.a.data(),
                    .b = first_of_b(columns),
                    .b_step = columns.stride(),
                    .depth = depth_in_b.count,
                    .out = out,
                    .out_step = out_step,
                    .ending = ending};
    for (Index left = 0; left < count;
         left += width, tile.b += width * tile.b_step, tile.out += width) {
      run_turned_tile(tile, rows.count, groups);
    }
    return count;
  }
};

// Writes the sum of the chains from depth `start` to the end of their group.
template <class Real>
void run_group(const portable::Matmul& task, const ProductBlock& block, Index start, Real* out,
               Index out_step) {
  const Index end = std::min(start + kGroupTerms, task.depth());
  // Few long runs of a transposed b come from memory faster than many short ones.
  constexpr Index kStrip = 32;
  const Index strip = block.rows <= 2 && task.b.rows.strides[0] == 1 ? kStrip : block.columns;
  for (Index left = 0; left < block.columns; left += strip) {
    for (Index k = start; k < end; k += kChainTerms) {
      const Index count = std::min(kChainTerms, end - k);
      const Chain<Real> chain{.task = task,
                              .scratch = Scratch<Real>::of_thread(),
                              .a_base = task.a.batch.offset_of(block.batch),
                              .b_base = task.b.batch.offset_of(block.batch),
                              .rows = {task.a.rows, block.top, block.rows},
                              .depth_in_a = {task.a.columns, k, count},
                              .depth_in_b = {task.b.rows, k, count},
                              .out = out + left,
                              .out_step = out_step,
                              .ending = k == start ? Ending::first : Ending::later};
      chain.run({task.b.columns, block.left + left, std::min(strip, block.columns - left)});
    }
  }
}

template <class Real>
void run_block_as(const portable::Matmul& task, const ProductBlock& block) {
  const portable::Matrices& out = task.out;
  const Stretch rows{out.rows, block.top, block.rows};
  const Stretch columns{out.columns, block.left, block.columns};
  const Index base = out.batch.offset_of(block.batch);
  const bool one_group = task.depth() > 0 && task.depth() <= kGroupTerms;
  if (one_group && out.storage == portable::kStorageOf<Real> && rows.is_regular() &&
      columns.adjacent() == block.columns && columns.is_regular()) {
    return run_group(task, block, 0, out.as<Real>() + base + rows.start() + columns.start(),
                     rows.stride());
  }
  Scratch<Real>& scratch = Scratch<Real>::of_thread();
  const auto size = static_cast<std::size_t>(block.rows * block.columns);
  scratch.group.resize(std::max(size, scratch.group.size()));
  if (!one_group) scratch.total.assign(size, 0);
  for (Index start = 0; start < task.depth(); start += kGroupTerms) {
    run_group(task, block, start, scratch.group.data(), block.columns);
    for (std::size_t i = 0; i < size && !one_group; ++i) scratch.total[i] += scratch.group[i];
  }
  const Real* const sums = one_group ? scratch.group.data() : scratch.total.data();
  portable::View line{out, out.columns};
  for (Index row = 0; row < block.rows; ++row) {
    line.data = out.as<std::byte>() +
                ((base + out.rows.offset_of(block.top + row)) * width_of(out.storage));
    scatter(sums + (row * block.columns), line, block.left, block.columns);
  }
}

void run_block(const portable::Matmul& task, const ProductBlock& block) {
  (portable::in_double(task) ? run_block_as<double> : run_block_as<float>)(task, block);
}

}  // namespace
}  // namespace samebits::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace samebits::cpu {

ProductLoop product_loop_for(std::int64_t target) {
  return SAMEBITS_COMPILED_FOR(target, run_block);
}

}  // namespace samebits::cpu
#endif
