#include "reports/html/allowance.h"

#include <algorithm>
#include <cmath>

namespace samebits {
namespace {

constexpr int kBinsInDecade = 4;
constexpr int kLeastStep = -6 * kBinsInDecade;
constexpr int kMostStep = 3 * kBinsInDecade;

}  // namespace

const std::vector<ShareBin>& share_bins() {
  static const std::vector<ShareBin> bins = [] {
    std::vector<ShareBin> all{{"0"}, {"less", kLeastStep / kBinsInDecade}};
    for (int step = kLeastStep + 1; step <= kMostStep; ++step) {
      all.emplace_back();
      if (step % kBinsInDecade == 0) all.back().exponent = step / kBinsInDecade;
    }
    all.insert(all.end(), {{"more"}, {"∞"}, {"none"}});
    return all;
  }();
  return bins;
}

std::size_t share_bin_of(const std::optional<Element>& worst) {
  const std::size_t none = share_bins().size() - 1;
  const std::size_t infinite = none - 1;
  if (!worst) return none;
  const double error = std::abs(worst->error);
  const double allowance = std::abs(worst->allowance);
  if (error == 0) return 0;
  if (!std::isfinite(allowance)) return none;
  if (!std::isfinite(error) || allowance == 0) return infinite;
  // The quotient could overflow. Rounded logarithms must not move a result across the limit.
  const double step = std::ceil(kBinsInDecade * (std::log10(error) - std::log10(allowance)));
  const double held = error <= allowance ? std::clamp<double>(step, kLeastStep, 0)
                                         : std::clamp<double>(step, 1, kMostStep + 1);
  return static_cast<std::size_t>(held - kLeastStep) + 1;
}

}  // namespace samebits
