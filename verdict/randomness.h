// Statistical tests of masks and random draws.
//
// Each test counts events that are independent if the generator is sound, and fails only if
// Chernoff's bound makes so large a deviation rarer than `rarity`.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/format.h"

namespace samebits {

// No case makes more than 100 tests, so a sound generator is blamed in fewer than one case in
// 10^10; and as seldom in an audit that judges a million calls, with 100 tests each.
inline constexpr double kRareInACase = 1e-12;
inline constexpr double kRareInAnAudit = 1e-18;
// Generators may compare or transform 24-bit uniform numbers, two to a draw.
inline constexpr double kGeneratorResolution = 0x1p-23;

// A probability known only to lie in a range, as rounding to a format leaves it.
struct Chance {
  double least;
  double most;

  static Chance clamped(double least, double most) {
    return {std::clamp(least, 0.0, 1.0), std::clamp(most, 0.0, 1.0)};
  }
};

Chance chance_of_keeping(double p);

// Outcomes that should be independent, each 1 with the same chance.
struct Coins {
  std::vector<std::uint8_t> tosses;
  Chance chance;
};

// What is wrong, in a sentence, if anything is.
using Objection = std::optional<std::string>;

Objection test_count(std::string_view what, std::size_t hits, std::size_t trials, Chance chance,
                     double rarity = kRareInACase);
// The overall rate, and that of each half and of the last 64, where a loop's tail would be.
Objection test_rate(std::string_view what, const Coins& coins, double rarity = kRareInACase);
Objection test_distance(const Coins& coins, std::size_t gap, double rarity = kRareInACase);
// Pairs at distances 1, 2, 3, every power of two, and `row_length`.
Objection test_neighbours(const Coins& coins, std::size_t row_length, double rarity = kRareInACase);
// Elements at the same index.
Objection test_unrelated(std::string_view what, const Coins& a, const Coins& b);

// The distribution that draws should follow, with what rounding to their format can do to it.
// Its parameters are finite.
class Distribution {
 public:
  static Distribution uniform(double low, double high, Format format);
  static Distribution normal(Format format, double mean = 0, double deviation = 1);
  // Normal draws of this format, less their means and over their deviations. Rounding has moved
  // each by `blur` at most, besides the relative errors that any normal draw has.
  static Distribution standardised(Format format, double blur);
  static Distribution log_normal(double mean, double deviation, Format format);
  static Distribution exponential(double rate, Format format);
  static Distribution cauchy(double median, double width, Format format);
  static Distribution bernoulli(double p);
  static Distribution geometric(double p, Format format);
  // Both ends included.
  static Distribution integers(std::int64_t first, std::int64_t last, Format format);
  // Uniform from 0 to 1, each chance within `blur`: where draws stand in their own distributions.
  static Distribution quantiles(double blur);

  [[nodiscard]] bool can_give(double draw) const {
    return draw >= least_ && draw <= most_ && (!whole_ || draw == std::floor(draw));
  }
  // The range; the share of draws below each of a ladder of thresholds, far tails included, and in
  // both tails together; and the share of zeros, which is what unwritten memory often holds.
  [[nodiscard]] Objection test(std::span<const double> draws, double rarity = kRareInACase) const;
  // Whether each draw is below the median.
  [[nodiscard]] Coins coins(std::span<const double> draws) const;

 private:
  using Curve = std::function<double(double)>;

  // `below` is the true chance of a draw below a threshold, `slack` how far rounding can move a
  // draw near that threshold, and `resolution` how far the generator's own grid moves a chance.
  Distribution(Curve below, Curve slack, double resolution)
      : below_(std::move(below)), slack_(std::move(slack)), resolution_(resolution) {}

  Distribution& with_ladder(const Curve& quantile);
  Distribution& within(double least, double most, const Grid& grid);
  [[nodiscard]] Chance chance_below(double threshold) const;
  [[nodiscard]] Objection test_ladder(std::span<const double> draws, double rarity) const;

  Curve below_;
  Curve slack_;
  double resolution_;
  std::vector<double> ladder_;  // ascending, with as much chance above a rung as below its mirror
  double median_ = 0;
  double least_ = 0;
  double most_ = 0;
  double chance_of_zero_ = 1;  // at most
  bool whole_ = false;
};

}  // namespace samebits
