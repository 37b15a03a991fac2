// Other calls that mean the same as a given one, or nearly.
#pragma once

#include <optional>

#include "core/inputs.h"
#include "core/operator_call.h"

namespace samebits::estimation {

// What the operands that a call reads, and its results, are like.
struct Survey {
  std::optional<Format> coarsest;  // float format; none if all are integers
  std::uint64_t elements = 0;      // of the arguments and results
  double terms = 1;                // that may meet in one element of a result
  double extent = 1;               // the longest dimension
  bool reads_tensors = false;
  bool reads_floats = false;
  bool contiguous = true;  // of every argument
};

Survey survey_of(const OperatorCall& call, const Results& results);

// What the floats that a call reads are like.
struct Contents {
  bool has_nan = false;
  bool has_infinity = false;
  double peak = 0;        // the largest finite magnitude
  double first_peak = 0;  // the same, in the first argument
};

Contents contents_of(const OperatorCall& call);
double finite_peak(std::span<const double> values);

OperatorCall on_contiguous_copies(OperatorCall call);
// Of a contiguous call on integers. A gap after each element takes it off any vectorised path.
OperatorCall on_spaced_copies(OperatorCall call);
// With the same strides, and float32 for each 16-bit float.
OperatorCall in_float32(OperatorCall call);
// On contiguous copies. Defaults that depend on the format keep the value that they had.
OperatorCall in_float64(OperatorCall call, const Survey& survey);
// With the same strides, and each float times a power of two.
OperatorCall scaled_by(OperatorCall call, double factor);

// A float64 call whose scalars are as a kernel that works in this format would see them; none if
// they are so already. Those outside the format's normal range stay, unless `beyond_range` is set.
std::optional<OperatorCall> with_scalars_in(OperatorCall wide, Format format, bool beyond_range);

// How far each float of a call is moved.
struct Nudge {
  enum class Unit : std::uint8_t { own, at_least_one, largest };
  enum class Direction : std::uint8_t { random, up, down, outward };

  double size;         // in units
  double coordinates;  // the same, for those that say where to sample
  Unit unit = Unit::own;
  Direction direction = Direction::random;
};

// Of a float64 call. Only coordinates may cross 0, 1 or -1, where many domains end.
OperatorCall nudged(OperatorCall wide, const Nudge& nudge, Random& random);

}  // namespace samebits::estimation
