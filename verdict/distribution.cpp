// The distributions of PyTorch's random draws, and what rounding may do to each.
#include <fmt/format.h>

#include <array>
#include <limits>
#include <numbers>

#include "verdict/randomness.h"

namespace samebits {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
// A normal draw beyond this many deviations is rarer than 1e-22, and so is an exponential one
// beyond this many means.
constexpr double kMostDeviations = 10;
constexpr double kMostMeans = 51;
// CUDA's __logf is within 2^-21.41 absolutely, near one (CUDA C++ Programming Guide), which moves a
// chance as far. So does its __tanf, a quotient of two functions that are as exact.
constexpr double kFastFunctionResolution = 0x1p-20;
// A parameter, a function within 2 ULPs, a product and a sum, in float32.
constexpr double kTransformError = 8 * 0x1p-24;

double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

// From -4.5 to 4.5 standard deviations.
std::vector<double> normal_ladder(const std::function<double(double)>& draw_at) {
  std::vector<double> ladder;
  for (int rung = -9; rung <= 9; ++rung) ladder.push_back(draw_at(rung / 2.0));
  return ladder;
}

Grid grid_holding(Format format) { return is_float(format) ? grid_of(format) : kFloat64; }

// PyTorch takes 32 random bits modulo a range below 2^28, and else 64, and accepts the skew that
// this leaves (ATen/core/DistributionsHelper.h). It moves a chance by a quarter of range / 2^bits
// at most. No more than that is accepted of a range near 2^64.
double modulo_skew(double range) {
  return std::min(range * (range < 0x1p28 ? 0x1p-32 : 0x1p-64), 0x1p-4) / 4;
}

}  // namespace

// A draw may start from a multiple of 2^-p in [0, 1) and be scaled and shifted in its own format,
// with rounded bounds: under two ULPs of the larger bound in all.
Distribution Distribution::uniform(double low, double high, Format format) {
  const Grid grid = grid_of(format);
  const double slack = 2 * grid.ulp(std::max(std::abs(low), std::abs(high)));
  Distribution result([=](double x) { return x <= low ? 0 : (x - low) / (high - low); },
                      [=](double) { return slack; }, grid.unit_roundoff() + kGeneratorResolution);
  result.with_ladder([=](double share) { return low + ((high - low) * share); });
  result.within(low, high, grid).median_ = (low + high) / 2;
  // rand promises [0, 1). Other upper bounds are reached by rounding, that of the width included.
  const double first = grid.round(low);
  const double reached = grid.round(first + grid.round(grid.round(high) - first));
  result.least_ = std::min(low, first);
  result.most_ = low == 0 && high == 1 ? std::nextafter(1.0, 0.0)
                                       : std::max({high, grid.round(high), reached});
  return result;
}

// A draw is rounded once, which moves it by less than an ULP. Before that the mean, the deviation,
// the standard draw and their product may each be stored.
Distribution Distribution::normal(Format format, double mean, double deviation) {
  const Grid grid = grid_of(format);
  const bool standard = mean == 0 && deviation == 1;
  const auto slack = [=](double x) {
    const double stored = (grid.unit_roundoff() * (std::abs(mean) + (3 * std::abs(x - mean)))) +
                          (kMostDeviations * grid.least_subnormal());
    return grid.ulp(x) + (standard ? 0 : stored);
  };
  Distribution result([=](double x) { return normal_below((x - mean) / deviation); }, slack,
                      kGeneratorResolution);
  result.ladder_ = normal_ladder([=](double z) { return mean + (z * deviation); });
  result.median_ = mean;
  const double reach = kMostDeviations * deviation;
  return result.within(mean - reach, mean + reach, grid);
}

// The standard draw, the deviation, their product and the sum may each be stored.
Distribution Distribution::standardised(Format format, double blur) {
  const double relative = 4 * grid_of(format).unit_roundoff();
  Distribution result(
      normal_below, [=](double z) { return blur + (relative * std::abs(z)); },
      kGeneratorResolution);
  result.ladder_ = normal_ladder([](double z) { return z; });
  return result.within(-kMostDeviations, kMostDeviations, grid_of(format));
}

// The exponent's error is the draw's relative error.
Distribution Distribution::log_normal(double mean, double deviation, Format format) {
  const Grid grid = grid_of(format);
  const double reach = kMostDeviations * deviation;
  const double relative = std::expm1(kTransformError * (1 + std::abs(mean) + reach));
  Distribution result(
      [=](double x) { return x <= 0 ? 0 : normal_below((std::log(x) - mean) / deviation); },
      [=](double x) { return grid.ulp(x) + (relative * std::abs(x)); }, kGeneratorResolution);
  result.ladder_ = normal_ladder([=](double z) { return std::exp(mean + (z * deviation)); });
  result.median_ = std::exp(mean);
  result.within(0, std::exp(mean + reach), grid).least_ = 0;
  return result;
}

// A draw can underflow to zero.
Distribution Distribution::exponential(double rate, Format format) {
  const Grid grid = grid_of(format);
  Distribution result([=](double x) { return -std::expm1(-rate * std::max(x, 0.0)); },
                      [=](double x) { return grid.ulp(x) + (kTransformError * std::abs(x)); },
                      kFastFunctionResolution);
  result.with_ladder([=](double share) { return -std::log1p(-share) / rate; });
  result.within(0, kMostMeans / rate, grid).least_ = 0;
  return result;
}

// No double has a tangent beyond 2^60 near a right angle.
Distribution Distribution::cauchy(double median, double width, Format format) {
  using std::numbers::pi;
  const Grid grid = grid_of(format);
  Distribution result(
      [=](double x) { return 0.5 + (std::atan((x - median) / width) / pi); },
      [=](double x) { return grid.ulp(x) + (kTransformError * (std::abs(median) + std::abs(x))); },
      kFastFunctionResolution);
  result.with_ladder([=](double share) { return median + (width * std::tan(pi * (share - 0.5))); });
  return result.within(median - (0x1p60 * width), median + (0x1p60 * width), grid);
}

Distribution Distribution::bernoulli(double p) {
  Distribution result([=](double) { return 1 - p; }, [](double) { return 0; },
                      kGeneratorResolution);
  result.ladder_ = {1};
  result.median_ = 1;
  result.least_ = p == 1 ? 1 : 0;
  result.most_ = p == 0 ? 0 : 1;
  result.whole_ = true;
  return result;
}

// An exponential draw, rounded up. Thresholds lie between two integers.
Distribution Distribution::geometric(double p, Format format) {
  const Grid grid = grid_holding(format);
  const double rate = -std::log1p(-p);
  Distribution result(
      [=](double x) { return -std::expm1(-rate * std::max(std::ceil(x) - 1, 0.0)); },
      [=](double x) { return grid.ulp(x) + (kTransformError * std::abs(x)); },
      kFastFunctionResolution);
  result.with_ladder([=](double share) { return std::ceil(-std::log1p(-share) / rate) + 0.5; });
  result.whole_ = true;
  result.within(1, 1 + (kMostMeans / rate), grid).least_ = 1;
  return result;
}

// Where the format lacks some of the integers, both ends may move by an ULP, and a draw by half.
Distribution Distribution::integers(std::int64_t first, std::int64_t last, Format format) {
  const Grid grid = grid_holding(format);
  const auto low = static_cast<double>(first);
  const auto high = static_cast<double>(last);
  const double range =
      static_cast<double>(static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first)) + 1;
  const double largest = std::max(std::abs(low), std::abs(high));
  const double slack = largest * grid.unit_roundoff() < 1 ? 0 : 3 * grid.ulp(largest);
  Distribution result([=](double x) { return (std::ceil(x) - low) / range; },
                      [=](double) { return slack; }, modulo_skew(range));
  // The outer rungs leave out just the first or last integer of a small range.
  result.with_ladder([=](double share) {
    return low + std::clamp(std::round(share * range), 1.0, std::max(range - 1, 1.0));
  });
  result.least_ = std::min(low, grid.round(low));
  result.most_ = std::max(high, grid.round(high));
  result.whole_ = true;
  return result;
}

Distribution Distribution::quantiles(double blur) {
  Distribution result([](double x) { return x; }, [](double) { return 0; }, blur);
  result.most_ = 1;
  return result.with_ladder([](double share) { return share; });
}

// Twentieths, and tails from 1e-2 to 1e-5.
Distribution& Distribution::with_ladder(const Curve& quantile) {
  for (const double tail : {1e-5, 1e-4, 1e-3, 1e-2}) ladder_.push_back(quantile(tail));
  for (int rung = 1; rung < 20; ++rung) ladder_.push_back(quantile(rung / 20.0));
  for (const double tail : {1e-2, 1e-3, 1e-4, 1e-5}) ladder_.push_back(quantile(1 - tail));
  median_ = quantile(0.5);
  return *this;
}

// A draw made from uniform numbers of p bits is zero if one of two of them is, or is one half.
Distribution& Distribution::within(double least, double most, const Grid& grid) {
  least_ = grid.round(least - slack_(least));
  most_ = grid.round(most + slack_(most));
  // Rounding that overflows takes a draw across any threshold near the format's end.
  slack_ = [slack = slack_, end = grid.largest()](double x) {
    return std::abs(x) + slack(x) < end ? slack(x) : kEndless;
  };
  const double tiny = grid.least_subnormal();
  chance_of_zero_ = std::min(
      1.0, chance_below(tiny).most - chance_below(-tiny).least + (4 * grid.unit_roundoff()));
  if (least == most) {
    ladder_.clear();
    chance_of_zero_ = 1;
    resolution_ = 1;
  }
  return *this;
}

Chance Distribution::chance_below(double threshold) const {
  const double slack = slack_(threshold);
  if (!(slack < kEndless) || resolution_ >= 1) return {0, 1};
  return Chance::clamped(below_(threshold - slack) - resolution_,
                         below_(threshold + slack) + resolution_);
}

Objection Distribution::test(std::span<const double> draws, double rarity) const {
  const auto stray = std::ranges::find_if(draws, [&](double draw) { return !can_give(draw); });
  if (stray != draws.end()) {
    return fmt::format("draw {} is {}, outside the distribution's range", stray - draws.begin(),
                       *stray);
  }
  if (Objection found = test_ladder(draws, rarity)) return found;
  return test_count("draws are zero", static_cast<std::size_t>(std::ranges::count(draws, 0.0)),
                    draws.size(), {0, chance_of_zero_}, rarity);
}

Objection Distribution::test_ladder(std::span<const double> draws, double rarity) const {
  constexpr std::size_t kSlots = 32;
  std::array<double, kSlots> rungs{};
  rungs.fill(kEndless);
  std::ranges::copy(ladder_, rungs.begin());
  std::array<std::size_t, kSlots> below{};
  for (const double draw : draws) {
    // A search with branches would guess half of them wrong.
    std::size_t passed = 0;
    for (std::size_t step = kSlots / 2; step > 0; step /= 2) {
      passed += step * static_cast<std::size_t>(rungs[passed + step - 1] <= draw);
    }
    ++below[passed];
  }
  std::vector<Chance> chances;
  for (std::size_t i = 0; i < ladder_.size(); ++i) {
    if (i > 0) below[i] += below[i - 1];
    chances.push_back(chance_below(rungs[i]));
    if (Objection found = test_count(fmt::format("draws are below {:g}", rungs[i]), below[i],
                                     draws.size(), chances[i], rarity)) {
      return found;
    }
  }
  for (std::size_t low = 0; low < ladder_.size() / 2; ++low) {
    const std::size_t high = ladder_.size() - 1 - low;
    if (rungs[low] == rungs[high]) break;
    const Chance outside = Chance::clamped(chances[low].least + (1 - chances[high].most),
                                           chances[low].most + (1 - chances[high].least));
    if (Objection found =
            test_count(fmt::format("draws are outside [{:g}, {:g})", rungs[low], rungs[high]),
                       below[low] + draws.size() - below[high], draws.size(), outside, rarity)) {
      return found;
    }
  }
  return std::nullopt;
}

Coins Distribution::coins(std::span<const double> draws) const {
  Coins coins{.tosses = std::vector<std::uint8_t>(draws.size()), .chance = chance_below(median_)};
  std::ranges::transform(draws, coins.tosses.begin(),
                         [median = median_](double draw) { return draw < median; });
  return coins;
}

}  // namespace samebits
