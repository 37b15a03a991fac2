// Holds a result against its formula in plain float64: quick, and able only to clear it.
//
// Float64 is itself a legal evaluation, with roundings 2^29 times finer than float32's. So its
// distance from the truth is a tiny share of the allowance, which kScreenedShare leaves free. What
// is not cleared is `suspect`, and is left to the exact truth. Float64 results have no such margin:
// one that is cleared is within twice its allowance.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "reference/fast/comparison.h"
#include "reference/problem.h"

namespace samebits {

inline constexpr double kScreenedShare = 1 - 0x1p-16;

// One element's value in float64, and its allowance.
struct Expected {
  double value;
  Allowance allowance;
};

// The same in brief. The limit may be understated, but is zero only if the allowance is. A negative
// one asks for the Expected.
struct Glance {
  double value;
  double limit;
};

// Stands for an allowance that is not known to be zero.
inline constexpr double kLeastLimit = 0x1p-1022;

struct Screening {
  // The element whose error before its last rounding is the largest share of what is allowed.
  struct Worst {
    std::size_t place = 0;  // among all outputs
    double got = 0;
    Expected expected{};
    double excess = 0;  // its error, less half a step of the output
    double share = -1;  // at least 1 if it is suspect
  };

  bool suspect = false;
  // Every element is correctly rounded, and no evaluation could give anything else.
  bool exact = true;
  bool unproven = false;  // some element rests on an allowance as wide as its range
  bool blind = false;     // some element has such an allowance, even if it does not need it
  bool telling = false;   // some value is clearly away from zero
  // Of the finite elements: the largest distances from float64, and sums of squares.
  double error = 0;
  double error_ulps = 0;
  double error_squares = 0;
  double value_squares = 0;
  Worst worst;
};

class Screen {
 public:
  // A result of the wrong form is suspect, and must not be shown any elements.
  Screen(std::span<const OutputSpec> outputs, const Tensors& result, const Arithmetic& arithmetic,
         bool heeds_drift);

  [[nodiscard]] const Arithmetic& arithmetic() const { return arithmetic_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool has_seen_all() const { return next_ == size_; }
  // Glances have cleared the elements that are being seen, so an Expected only describes one.
  [[nodiscard]] bool is_clear() const { return block_is_clear_; }
  [[nodiscard]] const Screening& found() const { return found_; }

  // The most that an element may err by before its last rounding, and be cleared.
  [[nodiscard]] double limit_of(double error, double drift) const {
    return kScreenedShare * (heeds_drift_ ? std::min(error, drift) : error);
  }

  // Each takes the next `count` elements, all of one output. `expect(i)` gives an Expected.
  template <class Expect>
  void see(std::size_t count, const Expect& expect) {
    see(count, expect, [&](std::size_t i, double got) { return glance_at(expect(i), got); });
  }

  // `glance(i, got)` gives a Glance, for each i in turn.
  template <class Expect, class Glancer>
  void see(std::size_t count, const Expect& expect, const Glancer& glance) {
    for (std::size_t first = 0; first < count; first += kComparedAtOnce) {
      const std::size_t length = std::min(kComparedAtOnce, count - first);
      const double* got = got_.get() + next_;
      for (std::size_t i = 0; i < length; ++i) {
        const Glance seen = glance(first + i, got[i]);
        values_[i] = seen.value;
        limits_[i] = seen.limit;
      }
      const auto [from, to] = compare_block(length);
      for (std::size_t i = from; i < to; ++i) look_closely(next_ + i, expect(first + i));
      next_ += length;
    }
  }

  // For results that are mostly `value(i)` correctly rounded, which need no `allow(i, value)`.
  template <class Value, class Allow>
  void see_lazily(std::size_t count, const Value& value, const Allow& allow) {
    if (count == 0) return;
    const Grid grid = grid_at(next_);
    const bool is_float32 = grid == kFloat32;
    const auto expect = [&](std::size_t i) {
      const double own = value(i);
      return Expected{own, allow(i, own)};
    };
    see(count, expect, [&](std::size_t i, double got) {
      const double own = value(i);
      const double rounded = is_float32 ? static_cast<float>(own) : grid.round(own);
      return got == rounded ? Glance{own, kLeastLimit} : glance_at({own, allow(i, own)}, got);
    });
  }

 private:
  [[nodiscard]] Glance glance_at(const Expected& expected, double got) const {
    const Allowance& allowance = expected.allowance;
    const bool plain = !allowance.blind && !(allowance.never_negative && got < 0);
    return {expected.value, plain ? limit_of(allowance.error, allowance.drift) : -1};
  }
  // Returns the elements that need a closer look: all, or the worst so far, or none.
  std::pair<std::size_t, std::size_t> compare_block(std::size_t length);
  void look_closely(std::size_t place, const Expected& expected);
  [[nodiscard]] const Grid& grid_at(std::size_t place) const;

  Arithmetic arithmetic_;
  bool heeds_drift_;
  std::size_t size_ = 0;
  std::size_t next_ = 0;
  std::unique_ptr<double[]> got_;
  std::vector<std::pair<std::size_t, Grid>> ends_;
  std::array<double, kComparedAtOnce> values_{};
  std::array<double, kComparedAtOnce> limits_{};
  double largest_share_ = -1;  // of a glance's limit
  bool block_is_clear_ = false;
  Screening found_;
};

Screening screened(const Call& call, const Tensors& result, const Arithmetic& arithmetic = {},
                   bool heeds_drift = true);

}  // namespace samebits
