// The steps that operators are made of. Each turns arrays into tasks (kernels/portable/task.h).
#pragma once

#include <bitset>

#include "kernels/operators/context.h"

namespace samebits::operators {

using portable::Formula;
using portable::Terms;
using Inputs = std::initializer_list<Input>;

inline constexpr double kInfinity = portable::scalar::kInfinity;

// The inputs are broadcast. An approximate formula throws Unsupported for float64.
void map_to(Context& c, const Array& out, Formula formula, Inputs inputs);
// Into a new array, laid out like the inputs.
Array map(Context& c, Formula formula, Inputs inputs);
// The same as a result, but straight into the destination where that is safe.
void give_map(Context& c, Formula formula, Inputs inputs);

// These are contiguous, and in the format of the arithmetic. dense() copies only if it must.
Array filled(Context& c, const Dims& shape, double value);
Array copy_of(Context& c, const Array& array);
Array dense(Context& c, const Array& array);
// The array itself, or a copy that has its channels last.
Array with_channels_last(Context& c, const Array& array, bool wanted);

// Views of arrays of one shape, which visit their elements in the order of the first one's memory.
void align(std::span<const Array* const> arrays, std::span<portable::View* const> views);

using Axes = std::bitset<Dims::kMost>;
Axes axes_between(int begin, int end);
// An empty list means all.
Axes axes_of(const Dims& dims, int rank);
// How many terms meet.
Index count_along(const Array& x, Axes axes);

struct Reduction {
  Axes axes;
  Terms kind = Terms::values;
  Array other;  // the factors, which are broadcast, or the centres, which are like the result
  bool precise = false;  // in double, and so is the result
};

// The terms are taken in row-major order. The result is contiguous, and keeps each axis with
// size 1.
Array reduce(Context& c, const Array& x, const Reduction& reduction);
Array sum_of_all(Context& c, const Array& x);
// These two throw BadIndex where there is no term.
Array largest(Context& c, const Array& x, Axes axes);
Array least(Context& c, const Array& x, Axes axes);
// The squares of order 2 are summed in double, where they cannot overflow.
Array norm_of(Context& c, const Array& x, Axes axes, double order);
// Of an array of doubles, which is overwritten; rounded once.
Array root_of(Context& c, const Array& precise);

// In double. The variance is the mean square of the distances from the mean, a second pass.
struct Moments {
  Array mean;
  Array squares;  // their sum
};
Moments moments_of(Context& c, const Array& x, Axes axes);

// Entry i carries place sources[i] to place targets[i].
struct Entries {
  std::vector<Index> targets;
  std::vector<Index> sources;
  std::vector<double> weights;  // all ones if empty

  void add(Index target, Index source) {
    targets.push_back(target);
    sources.push_back(source);
  }
  void add(Index target, Index source, double weight) {
    add(target, source);
    weights.push_back(weight);
  }
};

// Along one dimension of two dense arrays that agree in the others: each place of `out` that some
// entry names gets its entries added, in their order (portable::Mix).
void add_entries(Context& c, const Array& out, const Array& in, int dim, const Entries& entries);
// The same into a new array of zeros, with `length` places.
Array mixed(Context& c, const Array& in, int dim, Index length, const Entries& entries);

}  // namespace samebits::operators
