#include "spread/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace samebits::spread {
namespace {

// A figure with three digits or more says enough.
constexpr double kCoarseDigit = 0.01;
// The test sets whose single samples are looked for.
constexpr int kFewestSamples = 20;
constexpr int kMostSamples = 100'000;

// P(|T| < sqrt(freedom) tan(angle)). Integrating the density, cos^(freedom - 1), by parts gives
// a finite series in cos^2, each of whose terms is (k + 1) / (k + 2) of the one before.
double student_chance(double angle, std::size_t freedom) {
  const bool odd = freedom % 2 == 1;
  const double cosine = std::cos(angle);
  double sum = 0;
  double term = odd ? cosine : 1;
  for (std::size_t power = odd ? 1 : 0; power + 2 <= freedom; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  sum *= std::sin(angle);
  return odd ? (angle + sum) * 2 / std::numbers::pi : sum;
}

// For normal values, (next - mean) / (deviation sqrt(1 + 1/n)) is Student's T with n - 1 degrees.
Summary normal_summary(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  const auto [least, most] = std::ranges::minmax(values);
  double mean = least;  // so that equal values have exactly their own mean
  for (const double value : values) mean += (value - least) / count;
  long double distance = 0;  // the hypot of doubles would ask for glibc 2.35
  for (const double value : values) distance = std::hypot(distance, value - mean);
  const double deviation = static_cast<double>(distance) / std::sqrt(count - 1);
  const double reach =
      student_bound(kConfidence, values.size() - 1) * deviation * std::sqrt(1 + (1 / count));
  return {.count = values.size(),
          .mean = mean,
          .deviation = deviation,
          .range = {least, most},
          .prediction = {std::min(least, mean - reach), std::max(most, mean + reach)}};
}

// Whether the two can be k and k + 1 out of one number of samples, as fractions or percentages.
bool one_sample_apart(double a, double b, double margin) {
  const auto [low, high] = std::minmax(a, b);
  const double whole = high > 1 ? 100 : 1;
  if (low < 0 || high > whole) return false;
  for (int samples = kFewestSamples; samples <= kMostSamples; ++samples) {
    const double step = whole / samples;
    const double below = std::round(low / step) * step;
    if (std::abs(below - low) <= margin && std::abs(below + step - high) <= margin) return true;
  }
  return false;
}

}  // namespace

double student_bound(double chance, std::size_t freedom) {
  Interval angles{0, std::numbers::pi / 2};
  for (int i = 0; i < std::numeric_limits<double>::digits; ++i) {
    const double middle = (angles.low + angles.high) / 2;
    (student_chance(middle, freedom) < chance ? angles.low : angles.high) = middle;
  }
  return std::sqrt(static_cast<double>(freedom)) * std::tan(angles.low);
}

Summary summary_of(std::span<const double> values) {
  Summary summary = normal_summary(values);
  if (summary.range.low <= 0 || summary.deviation == 0) return summary;
  // A loss has a long tail upwards, which its logarithm has not.
  std::vector<double> logarithms;
  for (const double value : values) logarithms.push_back(std::log(value));
  const Interval wide = normal_summary(logarithms).prediction;
  summary.prediction.low = std::min(summary.prediction.low, std::exp(wide.low));
  summary.prediction.high = std::max(summary.prediction.high, std::exp(wide.high));
  return summary;
}

Standing standing_of(const Figure& other, const Summary& runs, const Blur& blur) {
  if (!std::isfinite(other.value)) return Standing::unusual;
  if (runs.prediction.holds(other.value, blur.evaluation)) return Standing::usual;
  // Each side is within half a unit of its last digit.
  const double digits = (blur.resolution + other.resolution) / 2;
  if (runs.prediction.holds(other.value, blur.evaluation + digits)) {
    const bool coarse =
        std::max(blur.resolution, other.resolution) >= kCoarseDigit * std::abs(runs.mean);
    return coarse ? Standing::too_few_digits : Standing::usual;
  }
  // A share that was computed in float32 is off by up to 2^-23 of itself.
  const double margin = (blur.resolution / 2) + (0x1p-23 * std::abs(runs.mean));
  if (runs.deviation == 0 && blur.parted && one_sample_apart(runs.mean, other.value, margin)) {
    return Standing::one_sample;
  }
  return Standing::unusual;
}

}  // namespace samebits::spread
