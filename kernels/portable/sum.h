// The order of sum and dot. A dot product is the sum of its rounded products.
//
//   1. Cut the terms into blocks of 1024.
//   2. In a block, lane j starts at +0 and adds terms j, j + 32, j + 64 and so on.
//   3. Fold the 32 lanes in halves: lane j += lane j + 16, then j + 8, down to j + 1.
//   4. If there are several blocks, sum their totals in the same way.
//
// A term meets at most 31 + 5 roundings a pass, and three passes cover 2^30 terms. A lane is never
// -0, so padding a block with zeros changes no bit. The largest term is found in the same order.
#pragma once

#include "kernels/portable/definitions.h"
#include "kernels/portable/view.h"

namespace samebits::portable {

inline constexpr Index kSumLanes = 32;
inline constexpr Index kSumBlock = 1024;

// One pass (steps 1 to 3) over rows of `length` terms each. An empty row has one, empty, block.
struct SumPass {
  View terms;
  View factors;  // for Terms::products
  View centres;  // for Terms::deviations: one for each row
  View out;      // each block's total, row after row; if float64, the arithmetic is too
  Index length = 0;
  Terms kind = Terms::values;

  [[nodiscard]] SAMEBITS_PORTABLE Index blocks_per_row() const {
    return length == 0 ? 1 : pieces(length, Index{kSumBlock});
  }
  [[nodiscard]] SAMEBITS_PORTABLE Index first_term(Index block) const {
    return (block / blocks_per_row() * length) + (block % blocks_per_row() * kSumBlock);
  }
  [[nodiscard]] SAMEBITS_PORTABLE Index term_count(Index block) const {
    return lesser(length - (block % blocks_per_row() * kSumBlock), Index{kSumBlock});
  }
};

template <class Real>
SAMEBITS_PORTABLE Real combine(Terms kind, Real total, Real term) {
  return kind == Terms::largest ? scalar::combine<Terms::largest>(total, term)
                                : scalar::combine<Terms::values>(total, term);
}

template <class Real>
SAMEBITS_PORTABLE Real lane_sum(const SumPass& pass, Index block, Index lane) {
  const Index first = pass.first_term(block);
  const Index end = first + pass.term_count(block);
  const Real centre =
      pass.kind == Terms::deviations ? pass.centres.read<Real>(block / pass.blocks_per_row()) : 0;
  Real total = pass.kind == Terms::largest ? scalar::no_term<Terms::largest, Real>() : 0;
  for (Index i = first + lane; i < end; i += kSumLanes) {
    Real term = pass.terms.read<Real>(i);
    if (pass.kind == Terms::products) {
      term = scalar::term_of<Terms::products>(term, pass.factors.read<Real>(i), centre);
    } else if (pass.kind == Terms::deviations) {
      term = scalar::term_of<Terms::deviations>(term, term, centre);
    }
    total = combine(pass.kind, total, term);
  }
  return total;
}

// Overwrites the lanes.
template <class Real>
SAMEBITS_PORTABLE Real fold_lanes(Terms kind, Real* lanes) {
  for (Index half = kSumLanes / 2; half > 0; half /= 2) {
    for (Index lane = 0; lane < half; ++lane) {
      lanes[lane] = combine(kind, lanes[lane], lanes[lane + half]);
    }
  }
  return lanes[0];
}

// Repeats the pass over its own totals until each of the rows has one, in `pass.out`.
// `spare(count)` gives a view for that many totals, and `run` runs a pass.
template <class Spare, class Run>
void run_passes(SumPass pass, Index rows, Spare spare, Run run) {
  const View out = pass.out;
  while (pass.blocks_per_row() > 1) {
    pass.out = spare(rows * pass.blocks_per_row());
    run(pass);
    pass.terms = pass.out;
    pass.length = pass.blocks_per_row();
    if (pass.kind != Terms::largest) pass.kind = Terms::values;
  }
  pass.out = out;
  run(pass);
}

}  // namespace samebits::portable
