// What a few runs say about one more.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "spread/figure.h"

namespace samebits::spread {

inline constexpr double kConfidence = 0.99;

struct Interval {
  double low = 0;
  double high = 0;

  [[nodiscard]] bool holds(double value, double margin = 0) const {
    return value >= low - margin && value <= high + margin;
  }
};

// The t that |T| stays below with this chance, for Student's T with `freedom` >= 1.
double student_bound(double chance, std::size_t freedom);

struct Summary {
  std::size_t count = 0;
  double mean = 0;
  double deviation = 0;
  Interval range;
  // Holds one more run with the chance kConfidence or more, if the runs are independent and they,
  // or their logarithms, are normal. It holds the range too.
  Interval prediction;

  // That one more run is the lowest or highest, for any distribution: each rank is as likely.
  [[nodiscard]] double chance_outside_range() const { return 2 / static_cast<double>(count + 1); }
};

// Of two or more finite values.
Summary summary_of(std::span<const double> values);

// What the runs' figures cannot show.
struct Blur {
  double evaluation = 0;  // how far rounding can move the figure with equal weights
  double resolution = 0;  // as in Figure
  bool parted = false;    // the runs trained differently, whether or not their figures show it
};

enum class Standing : std::uint8_t {
  usual,
  unusual,
  too_few_digits,  // outside the prediction, but by less than a last digit
  one_sample,      // all runs have one figure, and this may count one sample more or less
};

Standing standing_of(const Figure& other, const Summary& runs, const Blur& blur);

}  // namespace samebits::spread
