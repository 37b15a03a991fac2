#include "kernels/cpu/runners.h"
#include "kernels/cpu/staging.h"

namespace samebits::cpu {
namespace {

using portable::SumPass;
using portable::View;

// How the rows of a view follow each other: `count` of them at a time are `step` apart. The count
// is 0 where rows are not made of whole dimensions, or parts of the fastest.
struct RowOrder {
  Index count = 0;
  Index step = 0;
  bool dense = false;  // a row's terms are adjacent

  RowOrder(const View& view, Index length) {
    Index covered = 1;
    for (int dim = 0; dim < view.rank && length > 0 && length % covered == 0;
         covered *= view.extents[dim++]) {
      const Index part = length / covered;
      if (view.extents[dim] <= part) continue;
      if (view.extents[dim] % part != 0) return;
      count = view.extents[dim] / part;
      step = part * view.strides[dim];
      dense = view.strides[0] == 1 && view.extents[0] >= length;
      return;
    }
  }
};

// T is the type that the terms are read as.
template <class T, class Real>
class SumRunner {
 public:
  SumRunner(const SumPass& task, const Loops& loops)
      : task_(task),
        factors_(task.kind == portable::Terms::products ? task.factors : task.terms),
        loops_(loops.sum(task.kind, std::is_same_v<T, double>, std::is_same_v<Real, double>)),
        term_rows_(task.terms, task.length),
        factor_rows_(factors_, task.length),
        per_row_(task.blocks_per_row()) {}

  void run(const Team& team) const {
    const Index work = task_.terms.size + task_.out.size;
    const bool ordered = term_rows_.count > 1 && factor_rows_.count > 1 && is_plain(task_.terms) &&
                         is_plain(factors_);
    if (ordered && term_rows_.step == 1 && factor_rows_.step == 1) {
      const Index rows = task_.out.size / per_row_;
      const Index strips = portable::pieces(rows, kMost);
      team.share(strips * per_row_, work, [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i) {
          side_by_side(i % strips * kMost, std::min(rows, ((i % strips) + 1) * kMost), i / strips);
        }
      });
    } else if (ordered && per_row_ == 1 && term_rows_.dense && factor_rows_.dense) {
      team.share(task_.out.size, work, [&](Index begin, Index end) { row_by_row(begin, end); });
    } else {
      team.share(task_.out.size, work, [&](Index begin, Index end) {
        for (Index block = begin; block < end; ++block) alone(block);
      });
    }
  }

 private:
  static constexpr Index kMost = SumColumns::kMostBlocks;

  static bool is_plain(const View& view) { return view.storage == portable::kStorageOf<T>; }

  // How many rows from this one have one step in both views.
  [[nodiscard]] Index evenly_spaced(Index row, Index end) const {
    return std::min({end - row, kMost, term_rows_.count - (row % term_rows_.count),
                     factor_rows_.count - (row % factor_rows_.count)});
  }

  // Completes `rows` with its centres and totals, for one block of each row from `row`.
  template <class Loop>
  void with_totals(SumRows& rows, Index row, Index block, Loop loop) const {
    std::array<Real, kMost> centres;
    std::array<Real, kMost> totals;
    if (task_.kind == portable::Terms::deviations)
      gather(task_.centres, row, rows.blocks, centres.data());
    rows.centres = centres.data();
    rows.totals = totals.data();
    loop();
    for (Index i = 0; i < rows.blocks; ++i)
      task_.out.write(((row + i) * per_row_) + block, totals[i]);
  }

  void side_by_side(Index begin, Index end, Index block) const {
    Piece<Index> term_offsets;
    Piece<Index> factor_offsets;
    for (Index row = begin; row < end;) {
      const Index first = task_.first_term((row * per_row_) + block);
      SumColumns columns{{.terms = task_.terms.data,
                          .factors = factors_.data,
                          .blocks = evenly_spaced(row, end),
                          .count = task_.term_count(block)},
                         term_offsets.data(),
                         factor_offsets.data()};
      list_offsets(task_.terms, first, columns.blocks.count, term_offsets.data());
      list_offsets(factors_, first, columns.blocks.count, factor_offsets.data());
      with_totals(columns.blocks, row, block, [&] { loops_.columns(columns); });
      row += columns.blocks.blocks;
    }
  }

  void row_by_row(Index begin, Index end) const {
    for (Index row = begin; row < end;) {
      SumRows rows{.terms = task_.terms.as<T>() + task_.terms.offset_of(row * task_.length),
                   .factors = factors_.as<T>() + factors_.offset_of(row * task_.length),
                   .term_step = term_rows_.step,
                   .factor_step = factor_rows_.step,
                   .blocks = evenly_spaced(row, end),
                   .count = task_.length};
      with_totals(rows, row, 0, [&] { loops_.rows(rows); });
      row += rows.blocks;
    }
  }

  void alone(Index block) const {
    Piece<T> terms;
    Piece<T> factors;
    const Index first = task_.first_term(block);
    SumRows rows{.count = task_.term_count(block)};
    rows.terms = staged(task_.terms, first, rows.count, terms);
    rows.factors =
        &factors_ == &task_.terms ? rows.terms : staged(factors_, first, rows.count, factors);
    with_totals(rows, block / per_row_, block % per_row_, [&] { loops_.rows(rows); });
  }

  const SumPass& task_;
  const View& factors_;
  SumLoops loops_;
  RowOrder term_rows_;
  RowOrder factor_rows_;
  Index per_row_;
};

}  // namespace

void run_sum(const SumPass& task, const Loops& loops, const Team& team) {
  if (!portable::in_double(task)) return SumRunner<float, float>(task, loops).run(team);
  const auto is_narrow = [](const View& view) {
    return view.storage == portable::Storage::float32;
  };
  if (is_narrow(task.terms) &&
      (task.kind != portable::Terms::products || is_narrow(task.factors))) {
    return SumRunner<float, double>(task, loops).run(team);
  }
  SumRunner<double, double>(task, loops).run(team);
}

}  // namespace samebits::cpu
