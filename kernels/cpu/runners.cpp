#include "kernels/cpu/runners.h"

#include <future>
#include <vector>

#include "kernels/cpu/staging.h"

namespace samebits::cpu {
namespace {

using portable::pieces;

struct Runner {
  const Loops& loops;
  const Team& team;

  template <class Task, class Real>
  void operator()(const Task& task, Real /*zero*/) const {
    constexpr Index kCost = 16;
    team.share(task.slots(), task.out.size * kCost, [&](Index begin, Index end) {
      for (Index slot = begin; slot < end; ++slot) task.template run<Real>(slot);
    });
  }

  template <class Real>
  void operator()(const portable::Map& task, Real /*zero*/) const {
    run_map(task, loops, team);
  }

  template <class Real>
  void operator()(const portable::SumPass& task, Real /*zero*/) const {
    run_sum(task, loops, team);
  }

  // The columns become the rows if that makes them adjacent in the result, or fills more lanes.
  template <class Real>
  void operator()(const portable::Matmul& task, Real /*zero*/) const {
    const portable::Walk& rows = task.out.rows;
    const portable::Walk& columns = task.out.columns;
    constexpr Index kNarrow = 4;
    const bool turned = std::min(rows.size, columns.size) <= kNarrow
                            ? columns.size < rows.size
                            : columns.strides[0] != 1 && rows.strides[0] == 1;
    if (!turned) return multiply(task);
    multiply({.a = task.b.transposed(), .b = task.a.transposed(), .out = task.out.transposed()});
  }

  void multiply(const portable::Matmul& task) const {
    const Index batches = task.out.batch.size;
    const Index rows = task.out.rows.size;
    const Index columns = task.out.columns.size;
    if (batches * rows * columns == 0) return;
    const bool few = rows <= ProductBlock::kFewRows;
    const Index work = batches * (rows + 8) * columns * ((task.depth() / 16) + 1);
    // Each thread should get as many blocks. Cutting the columns spares packing b twice.
    constexpr Index kColumnUnit = 64;
    constexpr Index kRowUnit = 6;
    const Index threads = team.threads_for(work);
    Index across =
        pieces(columns, few ? ProductBlock::kMostColumnsOfFewRows : ProductBlock::kMostColumns);
    Index down = pieces(rows, ProductBlock::kMostRows);
    for (Index all = batches * across * down; all % threads != 0 && all < 8 * threads;
         all = batches * across * down) {
      const bool by_columns =
          columns >= (across + 1) * kColumnUnit &&
          (columns % ((across + 1) * kColumnUnit) == 0 || 2 * columns / across > rows / down);
      if (!by_columns && rows < (down + 1) * kRowUnit) break;
      ++(by_columns ? across : down);
    }
    const auto cut = [](Index size, Index unit, Index part, Index parts) {
      return std::min(size, pieces(size, unit) * part / parts * unit);
    };
    team.share(batches * across * down, work, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const Index top = cut(rows, kRowUnit, i % down, down);
        const Index left = cut(columns, kColumnUnit, i / down % across, across);
        loops.product(
            task, {.batch = i / down / across,
                   .top = top,
                   .rows = cut(rows, kRowUnit, (i % down) + 1, down) - top,
                   .left = left,
                   .columns = cut(columns, kColumnUnit, (i / down % across) + 1, across) - left});
      }
    });
  }

  // Calls piece(first, count) for pieces that cover `size` elements.
  template <class Work>
  void in_pieces(Index size, Index cost, Work piece) const {
    team.share(pieces(size, kPiece), size * cost, [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) piece(i * kPiece, std::min(kPiece, size - (i * kPiece)));
    });
  }

  template <class Real>
  void operator()(const portable::Dropout& task, Real /*zero*/) const {
    const MapLoop multiply = loops.map(portable::Formula::multiply, std::is_same_v<Real, double>);
    const auto scale = static_cast<Real>(task.scale);
    // The threshold may be 2^32.
    const auto least = static_cast<std::uint32_t>(task.threshold);
    const std::uint8_t any = task.threshold == least ? 1 : 0;
    in_pieces(task.out.size, 8, [&](Index first, Index count) {
      Piece<std::uint32_t> words;
      Piece<std::uint8_t> kept;
      Piece<Real> values;
      Piece<Real> factors;
      loops.philox(task.draw, first / portable::kWordsPerBlock,
                   pieces(count, portable::kWordsPerBlock), words.data());
      for (Index i = 0; i < count; ++i) kept[i] = words[i] >= least ? any : 0;
      for (Index i = 0; i < count; ++i) factors[i] = static_cast<Real>(kept[i]) * scale;
      if (task.mask.present()) scatter(kept.data(), task.mask, first, count);
      Real* const direct = task.in.present() ? in_place<Real>(task.out, first, count) : nullptr;
      if (task.in.present()) {
        multiply({.inputs = {{{staged(task.in, first, count, values)}, {factors.data()}}},
                  .out = direct == nullptr ? factors.data() : direct,
                  .columns = count});
      }
      if (direct == nullptr) scatter(factors.data(), task.out, first, count);
    });
  }

  template <class Real>
  void operator()(const portable::Adam& task, Real /*zero*/) const {
    in_pieces(task.out.size, 4, [&](Index first, Index count) {
      const std::array views{&task.out, &task.m, &task.v, &task.v_max, &task.g};
      std::array<Piece<Real>, views.size()> spare;
      std::array<Real*, views.size()> arrays{};
      for (std::size_t i = 0; i < views.size(); ++i)
        arrays[i] = staged(*views[i], first, count, spare[i]);
      loops.adam(
          task.scalars,
          {.p = arrays[0], .g = arrays[4], .m = arrays[1], .v = arrays[2], .v_max = arrays[3]},
          count, std::is_same_v<Real, double>);
      for (std::size_t i = 0; i + 1 < views.size(); ++i) {
        if (arrays[i] == spare[i].data()) scatter(arrays[i], *views[i], first, count);
      }
    });
  }

  // Divides once for a thread, not for each slot.
  template <class Real>
  void operator()(const portable::Mix& task, Real /*zero*/) const {
    team.share(task.outer * task.segments, task.slots() * 16, [&](Index begin, Index end) {
      const portable::Mix own = task;
      Index plane = begin / own.segments;
      Index segment = begin % own.segments;
      for (Index line = begin; line < end; ++line) {
        for (Index column = 0; column < own.inner; ++column) own.run<Real>(plane, segment, column);
        if (++segment < own.segments) continue;
        segment = 0;
        ++plane;
      }
    });
  }
};

void run_on_fresh_threads(const Team& /*team*/, Team::Job job, void* context, int threads) {
  std::vector<std::future<void>> others;
  for (int thread = 1; thread < threads; ++thread) {
    others.push_back(std::async(std::launch::async, job, context, thread, threads));
  }
  job(context, 0, threads);
  for (std::future<void>& other : others) other.get();
}

}  // namespace

Team fresh_threads(int size) { return {.size = size, .grain = 1, .run = run_on_fresh_threads}; }

void run_task(const portable::Task& task, const Loops& loops, const Team& team) {
  portable::visit_task(task, Runner{loops, team});
}

}  // namespace samebits::cpu
