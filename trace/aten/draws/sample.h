// The draws of one call that are tested, and the verdict on them.
#pragma once

#include <vector>

#include "trace/aten/binder.h"
#include "verdict/randomness.h"

namespace samebits::aten {

// Enough to miss the tails beyond 4 deviations, where float16's uniform numbers end.
inline constexpr std::size_t kMostDraws = std::size_t{1} << 20;
// For masks, which are drawn at every step and have no tails: a rate is then known to 1%.
inline constexpr std::size_t kMostTosses = std::size_t{1} << 18;

// All of a result, or 16 evenly spaced stretches of it that include both ends.
class DrawSample {
 public:
  DrawSample(Binder& binder, Ref result, std::size_t most);

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  [[nodiscard]] const std::vector<double>& draws() const { return draws_; }
  // The elements of a parameter that these draws were made with.
  [[nodiscard]] std::vector<double> beside(const Tensor& parameter) const;

  // Each of these concludes.
  void judge(const Distribution& distribution) const;
  // For values made from the draws, which `made` describes; some draws may have been left out.
  void judge(const Distribution& distribution, std::span<const double> values,
             std::string_view made) const;
  void reject(std::size_t draw, std::string_view why) const;

 private:
  [[nodiscard]] std::size_t index_of(std::size_t draw) const;

  Binder& binder_;
  Ref result_;
  Tensor tensor_;
  std::size_t stretch_;
  std::vector<std::size_t> starts_;
  std::vector<double> draws_;
};

// The tests of the distribution and of independence.
Objection test_draws(const Distribution& distribution, std::span<const double> draws,
                     std::size_t row_length);
// On a call that made `count` draws, of which `tested` were put to the statistical tests.
Judgement verdict_on_draws(const Objection& objection, std::size_t tested, std::size_t count);
// On one element that no sound generator gives.
Judgement impossible_draw(const Ref& result, std::size_t index, double draw, std::string_view why);

}  // namespace samebits::aten
