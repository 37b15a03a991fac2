// The order of each element of a matrix product. Every sum starts at +0 and runs in order of k.
//
//   1. A chain takes 256 products, each by one fused multiply-add.
//   2. A group adds 256 chains.
//   3. The total adds the groups.
//
// Chains suit register tiles on any processor. The two levels above keep a term to 3 x 256
// roundings up to k = 2^24, where one chain would drift.
#pragma once

#include "kernels/portable/view.h"

namespace samebits::portable {

inline constexpr Index kChainTerms = 256;
inline constexpr Index kGroupTerms = 256 * kChainTerms;

// A batch of matrices. Each index is a walk of its own, so the patches of an image are a matrix
// too.
struct Matrices : Memory {
  Walk batch;
  Walk rows;
  Walk columns;

  [[nodiscard]] Matrices transposed() const { return {*this, batch, columns, rows}; }
};

struct Matmul {
  Matrices a;    // rows x depth
  Matrices b;    // depth x columns
  Matrices out;  // rows x columns

  [[nodiscard]] SAMEBITS_PORTABLE Index depth() const { return a.columns.size; }
};

template <class Real>
struct ProductSum {
  Real chain = 0;
  Real group = 0;
  Real total = 0;

  SAMEBITS_PORTABLE void add(Real a, Real b) { chain = fused(a, b, chain); }

  // Call it at least after every kChainTerms products, with their number so far.
  SAMEBITS_PORTABLE void carry(Index count) {
    if (count % kChainTerms == 0) {
      group += chain;
      chain = 0;
    }
    if (count % kGroupTerms == 0) {
      total += group;
      group = 0;
    }
  }

  [[nodiscard]] SAMEBITS_PORTABLE Real result() const { return total + (group + chain); }
};

}  // namespace samebits::portable
