#include "verdict/randomness.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace samebits {
namespace {

constexpr std::size_t kTailLength = 64;

double divergence(double seen, double expected) {
  const auto part = [](double a, double b) { return a == 0 ? 0 : a * std::log(a / b); };
  return part(seen, expected) + part(1 - seen, 1 - expected);
}

// Two tosses agree with chance q^2 + (1-q)^2, which is least at q = 1/2.
Chance of_agreeing(Chance chance) {
  const auto agree = [](double q) { return (q * q) + ((1 - q) * (1 - q)); };
  return {agree(std::clamp(0.5, chance.least, chance.most)),
          std::max(agree(chance.least), agree(chance.most))};
}

Objection test_range(std::string_view what, const Coins& coins, std::size_t start, std::size_t end,
                     double rarity) {
  std::size_t hits = 0;
  for (std::size_t i = start; i < end; ++i) hits += coins.tosses[i];
  return test_count(what, hits, end - start, coins.chance, rarity);
}

}  // namespace

// P(a deviation this large, on either side) <= 2 exp(-trials * divergence).
Objection test_count(std::string_view what, std::size_t hits, std::size_t trials, Chance chance,
                     double rarity) {
  if (trials == 0) return std::nullopt;
  const auto n = static_cast<double>(trials);
  const double seen = static_cast<double>(hits) / n;
  const double expected = std::clamp(seen, chance.least, chance.most);
  if (n * divergence(seen, expected) <= std::log(2 / rarity)) return std::nullopt;
  return fmt::format("{} of {} {}, where about {:.0f} should; by chance that is rarer than {:g}",
                     hits, trials, what, expected * n, rarity);
}

Objection test_rate(std::string_view what, const Coins& coins, double rarity) {
  const std::size_t n = coins.tosses.size();
  Objection found = test_range(what, coins, 0, n, rarity);
  const auto then = [&](std::string_view where, std::size_t start, std::size_t end) {
    if (!found) found = test_range(fmt::format("{} {}", what, where), coins, start, end, rarity);
  };
  then("in the first half", 0, n / 2);
  then("in the second half", n / 2, n);
  then("at the end", n - std::min(n, kTailLength), n);
  return found;
}

Objection test_distance(const Coins& coins, std::size_t gap, double rarity) {
  std::size_t pairs = 0;
  std::size_t agreeing = 0;
  // Every second block of `gap` starts pairs, so no element is in two and the pairs are
  // independent.
  for (std::size_t start = 0; start + gap < coins.tosses.size(); start += 2 * gap) {
    for (std::size_t i = start; i < start + gap && i + gap < coins.tosses.size(); ++i, ++pairs) {
      agreeing += coins.tosses[i] == coins.tosses[i + gap] ? 1 : 0;
    }
  }
  return test_count(fmt::format("pairs {} apart agree", gap), agreeing, pairs,
                    of_agreeing(coins.chance), rarity);
}

Objection test_neighbours(const Coins& coins, std::size_t row_length, double rarity) {
  std::vector<std::size_t> gaps{3, std::max<std::size_t>(row_length, 1)};
  for (std::size_t gap = 1; gap < coins.tosses.size(); gap *= 2) gaps.push_back(gap);
  std::ranges::sort(gaps);
  for (const std::size_t gap : gaps) {
    if (Objection found = test_distance(coins, gap, rarity)) return found;
  }
  return std::nullopt;
}

Objection test_unrelated(std::string_view what, const Coins& a, const Coins& b) {
  const std::size_t n = std::min(a.tosses.size(), b.tosses.size());
  std::size_t agreeing = 0;
  for (std::size_t i = 0; i < n; ++i) agreeing += a.tosses[i] == b.tosses[i] ? 1 : 0;
  return test_count(fmt::format("elements agree {}", what), agreeing, n, of_agreeing(a.chance));
}

// Dropout may compare against 1 - p in float32.
Chance chance_of_keeping(double p) {
  return p == 0 || p == 1
             ? Chance{1 - p, 1 - p}
             : Chance::clamped(1 - p - kGeneratorResolution, 1 - p + kGeneratorResolution);
}

}  // namespace samebits
