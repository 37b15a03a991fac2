// Sums whose terms are taken one after the other. Their tensors are dense.
#pragma once

#include "kernels/portable/view.h"

namespace samebits::portable {

// Along the middle dimension of outer x length x inner: each element of `out` is the sum, or the
// product, of the inputs up to its own. The running value is a double.
struct Scan {
  View in;
  View out;
  Index length = 0;
  Index inner = 0;
  bool multiplies = false;

  [[nodiscard]] SAMEBITS_PORTABLE Index slots() const {
    return length == 0 ? 0 : out.size / length;
  }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index line) const {
    double running = multiplies ? 1 : 0;
    Index at = (line / inner * length * inner) + (line % inner);
    for (Index i = 0; i < length; ++i, at += inner) {
      running = multiplies ? running * in.load<Real>(at) : running + in.load<Real>(at);
      out.store(at, running);
    }
  }
};

// A sparse matrix times the middle dimension of outer x length x inner. Each segment of entries
// gives one place of `out`: its weighted inputs are added in the entries' order, in double, to
// +0 or to what the place holds. This is scatter, pooling and interpolation without atomics.
struct Mix {
  View in;
  View out;
  Index in_length = 0;
  Index out_length = 0;
  Index outer = 0;
  Index inner = 0;
  Index segments = 0;
  const Index* starts = nullptr;    // of each segment's entries, and then their end
  const Index* targets = nullptr;   // of each segment; all differ
  const Index* sources = nullptr;   // of each entry
  const double* weights = nullptr;  // of each entry; all ones if null
  bool accumulates = false;

  [[nodiscard]] SAMEBITS_PORTABLE Index slots() const { return outer * segments * inner; }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index slot) const {
    run<Real>(slot / inner / segments, slot / inner % segments, slot % inner);
  }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index plane, Index segment, Index column) const {
    const Real* const from = in.as<Real>() + (plane * in_length * inner) + column;
    Real& to = out.as<Real>()[(((plane * out_length) + targets[segment]) * inner) + column];
    double total = accumulates ? to : 0;
    for (Index entry = starts[segment]; entry < starts[segment + 1]; ++entry) {
      const double term = from[sources[entry] * inner];
      total += weights == nullptr ? term : weights[entry] * term;
    }
    to = static_cast<Real>(total);
  }
};

// The gradient of a maximum, along the middle dimension of outer x length x inner. Each input in
// turn is added to `out`, at the place that its index names. An index out of range adds nothing.
struct Unpool {
  View in;
  View out;
  const std::int64_t* places = nullptr;  // like `in`
  Index in_length = 0;
  Index out_length = 0;
  Index outer = 0;
  Index inner = 0;

  [[nodiscard]] SAMEBITS_PORTABLE Index slots() const { return outer * inner; }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index line) const {
    Real* const to = out.as<Real>() + (line / inner * out_length * inner) + (line % inner);
    Index at = (line / inner * in_length * inner) + (line % inner);
    for (Index i = 0; i < in_length; ++i, at += inner) {
      if (places[at] >= 0 && places[at] < out_length) to[places[at] * inner] += in.as<Real>()[at];
    }
  }
};

}  // namespace samebits::portable
