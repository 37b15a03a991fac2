// The error model from which every rule derives its allowance.
//
// A kernel works in float32, or in float64 for float64 data. Each operation returns
// exact * (1 + d) + e with |d| <= u, the unit roundoff, and |e| <= eta, what underflow can lose;
// sums have e = 0 unless subnormals are flushed. So a quantity that passes k roundings is off by
// at most ((1 + u)^k - 1) times its magnitude, whatever their order, fused or not (Higham,
// Accuracy and Stability of Numerical Algorithms, chapter 3). Working wider only helps.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "reference/problem.h"

namespace samebits {

// e^x - 1. Declared free of side effects, so that bounds can be hoisted out of loops.
[[gnu::const]] double widely_compounded(double x);
// (1 + u)^count - 1
inline double compounded(double u, double count) {
  // (1 + u)^k <= e^(k u), and e^x - 1 <= x + x^2 up to x = 1.
  const double x = u * std::max(count, 0.0);
  return x < 0x1p-6 ? x + (x * x) : widely_compounded(x);
}
// (1 + a)(1 + b) - 1, and so on: the relative error of a product.
template <class... Rest>
double combined(double a, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return a;
  } else {
    const double b = combined(rest...);
    return a == 0 || b == 0 ? a + b : a + b + (a * b);
  }
}
// The relative error of 1/x, given that of x.
inline double of_reciprocal(double relative) {
  return relative < 1 ? relative / (1 - relative) : kUnbounded;
}
// Relative error times magnitude; zero for a zero magnitude even if the former is unbounded.
inline double scaled(double relative, double magnitude) {
  return magnitude == 0 ? 0 : relative * magnitude;
}
// The largest power of two of which x is a multiple; unbounded for zero.
inline double lowest_bit(double x) {
  if (x == 0 || !std::isfinite(x)) return kUnbounded;
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(x));
  const bool power_of_two = bits << 12 == 0;
  return std::abs(x) - (power_of_two ? 0 : std::bit_cast<double>(bits & (bits - 1)));
}

class Roundoff {
 public:
  Roundoff(Format format, const Arithmetic& arithmetic);

  // Relative errors of `count` roundings: in the working format; of intermediates that the rule
  // lets be stored in the tensors' format; of running sums.
  [[nodiscard]] double working(double count) const { return compounded(working_unit_, count); }
  [[nodiscard]] double stored(double count) const { return compounded(stored_unit_, count); }
  [[nodiscard]] double summed(double count) const {
    return combined(running(count), partial(count));
  }
  // summed() in two parts: what every addition can do, and what the few narrow ones can, if a term
  // passes only few.
  [[nodiscard]] double running(double count) const {
    return compounded(narrow_depth_ == kUnbounded ? sum_unit_ : working_unit_, count);
  }
  [[nodiscard]] double partial(double count) const {
    return narrow_depth_ == kUnbounded ? 0 : compounded(sum_unit_, std::min(count, narrow_depth_));
  }
  // A 16-bit result is rounded to float32 first. For the other formats that is the last rounding,
  // which allowances leave out, and this is zero.
  [[nodiscard]] double before_output() const { return is_16_bit() ? working(1) : 0; }

  // What underflow can lose in one operation of each of those three kinds.
  [[nodiscard]] double eta() const { return eta_; }
  [[nodiscard]] double stored_eta() const { return stored_eta_; }
  [[nodiscard]] double summed_eta() const { return summed_eta_; }
  // What is lost on reading x: all of it if it is flushed.
  [[nodiscard]] double flushed_part(double x) const {
    return flushes_ && storage_.is_subnormal(x) ? std::abs(x) : 0;
  }

  // 2^(-p/2) * scale, for an output of p significant bits.
  [[nodiscard]] double drift(double scale) const { return drift_factor_ * scale; }

  [[nodiscard]] bool is_16_bit() const { return is_16_bit_; }
  [[nodiscard]] bool is_directed() const { return steps_ > 1; }
  [[nodiscard]] bool flushes() const { return flushes_; }
  [[nodiscard]] const Grid& storage_grid() const { return storage_; }
  [[nodiscard]] const Grid& working_grid() const { return working_; }
  [[nodiscard]] const Grid& sum_grid() const { return sums_; }

 private:
  [[nodiscard]] double eta_of(const Grid& grid) const;
  [[nodiscard]] double unit_of(const Grid& grid) const;

  Grid storage_;
  Grid working_;
  Grid sums_;
  double narrow_depth_;
  bool flushes_;
  bool is_16_bit_;
  double steps_;  // the largest error of one rounding, in half-steps
  double drift_factor_;
  // The relative error of one rounding of each kind, and its underflow.
  double working_unit_;
  double stored_unit_;
  double sum_unit_;
  double eta_;
  double stored_eta_;
  double summed_eta_;
};

// What bounds the error of adding some terms in any order.
struct Terms {
  double count = 0;  // zeros are left out: they add no error
  double magnitude = 0;
  double spacing = kUnbounded;  // every term is a multiple of this power of two
  double flushed = 0;           // lost on reading them

  void add(double term, const Roundoff& roundoff) {
    if (term == 0) return;
    count += 1;
    magnitude += std::abs(term);
    spacing = std::min(spacing, lowest_bit(term));
    flushed += roundoff.flushed_part(term);
  }
  // Every partial sum is then a multiple of `spacing` that the accumulator holds exactly.
  [[nodiscard]] bool add_exactly(const Roundoff& roundoff) const;
  // The allowance of their sum, with its drift measured against the sum of magnitudes.
  [[nodiscard]] Allowance allowance(const Roundoff& roundoff) const;
};

Terms terms_of(std::span<const double> values, const Roundoff& roundoff);

}  // namespace samebits
