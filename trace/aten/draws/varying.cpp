// Draws whose parameters differ from element to element. Which of them are left out of the tests
// depends on the parameters alone, so the others stay independent.
#include <fmt/format.h>

#include <cmath>

#include "core/error.h"
#include "trace/aten/draws/draws.h"
#include "trace/aten/draws/sample.h"

namespace samebits::aten {
namespace {

// In deviations. A draw that rounding can move further says little of its generator.
constexpr double kMostBlur = 1.0 / 32;
// For the Poisson chances of one call.
constexpr double kMostPoissonTerms = 1 << 22;

std::vector<double> parameter_values(const Binder& binder, const DrawSample& sample,
                                     const Ref& name) {
  if (binder.is_tensor(name)) return sample.beside(binder.tensor(name));
  std::vector<double> values(sample.draws().size(), binder.number(name));
  return values;
}

// Beyond this many from its mean, a Poisson draw is rarer than 1e-22 (Bernstein's inequality).
double poisson_reach(double rate) { return (10.1 * std::sqrt(rate)) + 34; }

// The chances fall away from the mean, so the nearer tail is summed.
void add_poisson(Quantiles& quantiles, double draw, double rate) {
  const double at = std::exp((draw * std::log(rate)) - rate - std::lgamma(draw + 1));
  const bool low = draw <= rate;
  double tail = 0;
  double k = draw;
  for (double term = at; term > 1e-15;) {
    term *= low ? k-- / rate : rate / ++k;
    tail += term;
  }
  quantiles.add(low ? tail : 1 - tail - at, at);
}

}  // namespace

void varying_bernoulli(Binder& binder, const Ref& p) {
  const DrawSample sample(binder, binder.result(), kMostTosses);
  const std::vector<double> chances = sample.beside(binder.tensor(p));
  Quantiles quantiles;
  for (std::size_t i = 0; i < chances.size(); ++i) {
    const double draw = sample.draws()[i];
    const double at = draw == 1 ? chances[i] : 1 - chances[i];
    if ((draw != 0 && draw != 1) || at == 0) {
      sample.reject(i, fmt::format("which a probability of {} cannot give", chances[i]));
      return;
    }
    quantiles.add(draw == 1 ? 1 - at : 0, at);
  }
  sample.judge(Distribution::quantiles(kGeneratorResolution), quantiles.values(), Quantiles::kMade);
}

void varying_normal(Binder& binder) {
  const Format format = binder.result_tensor(binder.result()).format();
  const Grid grid = grid_of(format);
  const DrawSample sample(binder, binder.result(), kMostDraws);
  const std::vector<double> means = parameter_values(binder, sample, "mean");
  const std::vector<double> deviations = parameter_values(binder, sample, "std");
  const Distribution range = Distribution::standardised(format, 0);
  const double u = grid.unit_roundoff();
  const double eta = grid.least_subnormal();
  const double largest = grid.largest();
  std::vector<double> standard;
  double blur = 0;
  for (std::size_t i = 0; i < means.size(); ++i) {
    // Overflow, and parameters that are not finite.
    if (!(std::abs(means[i]) + (16 * deviations[i]) < largest)) continue;
    // The mean is rounded, and rounded again within the sum. The deviation, the product and the sum
    // can underflow.
    const double moved = (2 * u * std::abs(means[i])) + (8 * eta);
    const double away = sample.draws()[i] - means[i];
    if (!(std::abs(away) <= moved || range.can_give((std::abs(away) - moved) / deviations[i]))) {
      sample.reject(i, fmt::format("too far from a mean of {} with a deviation of {}", means[i],
                                   deviations[i]));
      return;
    }
    if (moved > kMostBlur * deviations[i]) continue;
    blur = std::max(blur, moved / deviations[i]);
    standard.push_back(away / deviations[i]);
  }
  sample.judge(Distribution::standardised(format, blur), standard,
               "less their means and over their deviations");
}

void varying_poisson(Binder& binder) {
  if (find_value(binder.call().arguments, "self")->as<Operand>()->device != "cpu") {
    throw Unsupported("cuRAND approximates the Poisson distribution");
  }
  const DrawSample sample(binder, binder.result(), kMostTosses);
  const Grid grid = grid_of(sample.tensor().format());
  const std::vector<double> rates = sample.beside(binder.tensor("self"));
  Quantiles quantiles;
  double terms = 0;
  for (std::size_t i = 0; i < rates.size(); ++i) {
    const double draw = sample.draws()[i];
    const double rate = rates[i];
    if (!std::isfinite(rate)) continue;
    const double reach = rate == 0 ? 0 : poisson_reach(rate);
    if (draw != std::floor(draw) || draw < grid.round(std::max(rate - reach, 0.0)) ||
        draw > grid.round(rate + reach)) {
      sample.reject(i, fmt::format("which a rate of {} cannot give", rate));
      return;
    }
    const bool exact = (rate + reach) * grid.unit_roundoff() <= 1;
    if (rate == 0 || !exact || terms + reach > kMostPoissonTerms) continue;
    terms += reach;
    add_poisson(quantiles, draw, rate);
  }
  // The logarithm of a chance is a difference of terms near rate * log(rate).
  const double most = rates.empty() ? 0 : std::ranges::max(rates);
  sample.judge(Distribution::quantiles(kGeneratorResolution + (0x1p-44 * std::min(1e12, most))),
               quantiles.values(), Quantiles::kMade);
}

}  // namespace samebits::aten
