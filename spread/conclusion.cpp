#include "spread/conclusion.h"

#include <algorithm>
#include <cmath>

namespace samebits::spread {
namespace {

// One float32 operation may be off by 2^(-p/2) of its result before that is `drift`.
constexpr double kFloat32Drift = 0x1p-12;
// Float64's is finer than the last bit of float32, in which a figure is often kept.
constexpr double kFloat64Drift = 0x1p-23;

Repetition repetition_of(const Run& first, const Run& second) {
  if (first.tally.digest != second.tally.digest) return Repetition::other_training;
  return first.figure.value == second.figure.value ? Repetition::same : Repetition::other_figure;
}

// The nudges reach the weights, but not the arithmetic that makes a figure of them.
double evaluation_blur(const Conclusion& conclusion) {
  const Run& run = conclusion.reruns.nudged.front();
  const double size = std::abs(conclusion.summary.mean);
  double blur = size * (run.tally.only_float64 ? kFloat64Drift : kFloat32Drift);
  if (run.tally.losses == 0) return blur;
  const Grid grid = grid_of(run.tally.loss_format);
  const bool is_loss = is_last_loss(run.figure, run.tally);
  if (is_loss || conclusion.summary.deviation == 0) blur = std::max(blur, grid.ulp(size));
  // A loss near zero is what is left of larger terms, and has their rounding errors.
  const double terms = std::min(1.0, std::abs(run.tally.first_loss));
  return is_loss && grid.precision >= kFloat32.precision ? std::max(blur, grid.ulp(terms)) : blur;
}

// "90%" is 0.9 to a script that prints fractions.
void convert(Figure& other, const Conclusion& conclusion) {
  const bool in_percent = conclusion.reruns.unnudged.front().figure.percent;
  if (other.percent && !in_percent && conclusion.summary.range.high <= 1) {
    other = {other.value / 100, other.resolution / 100, false, other.context};
  }
  // The same script printed it there, and "0.9" may be how 0.9000 is printed or typed.
  if (conclusion.reruns.printed) {
    other.resolution = std::min(other.resolution, conclusion.blur.resolution);
  }
}

}  // namespace

Conclusion conclude(Reruns reruns) {
  Conclusion conclusion{.reruns = std::move(reruns)};
  const std::vector<Run>& unnudged = conclusion.reruns.unnudged;
  conclusion.repetition = repetition_of(unnudged[0], unnudged[1]);
  const bool repeats = conclusion.repetition == Repetition::same;

  std::vector<Run> runs = conclusion.reruns.nudged;
  runs.insert(runs.end(), unnudged.begin() + (repeats ? 1 : 0), unnudged.end());
  std::vector<double> figures;
  std::vector<double> losses;
  Blur& blur = conclusion.blur;
  blur.resolution = runs.front().figure.resolution;
  for (const Run& run : runs) {
    figures.push_back(run.figure.value);
    // Python leaves off trailing zeros.
    blur.resolution = std::min(blur.resolution, run.figure.resolution);
    if (run.tally.losses > 0 && std::isfinite(run.tally.last_loss)) {
      losses.push_back(run.tally.last_loss);
    }
  }
  conclusion.summary = summary_of(figures);
  blur.parted = true;
  if (losses.size() == figures.size()) {
    const Summary& last = conclusion.losses.emplace(summary_of(losses));
    blur.parted = last.range.high - last.range.low > kFloat32Drift * std::abs(last.mean);
  }
  blur.evaluation = evaluation_blur(conclusion);

  if (std::optional<Figure>& other = conclusion.reruns.against) {
    convert(*other, conclusion);
    conclusion.standing = standing_of(*other, conclusion.summary, blur);
    const bool fits = conclusion.standing == Standing::usual;
    conclusion.verdict = fits ? Verdict::rounding : Verdict::unproven;
  }
  if (!repeats) conclusion.verdict = Verdict::unproven;
  return conclusion;
}

}  // namespace samebits::spread
