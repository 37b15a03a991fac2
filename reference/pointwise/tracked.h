// A number that carries a running error bound (Higham, Accuracy and Stability of Numerical
// Algorithms, section 3.3). A formula evaluated in it gives its own allowance, under the model of
// reference/roundoff.h: every operation is rounded to the working format, or fused with the next.
#pragma once

#include "reference/pointwise/functions.h"
#include "reference/roundoff.h"

namespace samebits::pointwise {

// What one rounding to some format can do.
struct Step {
  double relative = 0;
  double underflow = 0;
  double largest = kUnbounded;
};

struct Steps {
  Step working;
  Step stored;
  Grid grid = kFloat64;  // the working one
};

// For constants, which take on the steps of the first operand that they meet.
inline constexpr Steps kNoSteps;

struct Tracked {
  Tracked(double exact = 0) : value(exact) {}
  Tracked(double value, double error, const Steps* steps, bool unrounded, bool overflows)
      : value(value), error(error), steps(steps), unrounded(unrounded), overflows(overflows) {}

  double value;
  double error = 0;  // bounds what a kernel has in its place
  const Steps* steps = &kNoSteps;
  // Its own rounding is counted only when it is used, since allowances leave out the last one.
  bool unrounded = false;
  bool overflows = false;  // it can, or something that it was made from

  [[nodiscard]] Tracked rounded(const Step& step) const {
    const double size = std::abs(value) + error;
    const double bound = error + (step.relative * size) + step.underflow;
    return {value, std::isfinite(value) ? bound : 0, steps, false,
            overflows || size > step.largest};
  }
  [[nodiscard]] Tracked settled() const { return unrounded ? rounded(steps->working) : *this; }
};

// Calls `operation` with both operands as a kernel holds them.
template <class Operation>
[[gnu::always_inline]] inline Tracked with_settled(Tracked a, Tracked b, Operation operation) {
  a.steps = b.steps = a.steps == &kNoSteps ? b.steps : a.steps;
  return operation(a.settled(), b.settled());
}

inline Tracked result_of(const Tracked& a, const Tracked& b, double value, double error) {
  return {value, error, a.steps, true, a.overflows || b.overflows};
}

inline Tracked operator-(Tracked x) {
  x.value = -x.value;
  return x;
}

inline Tracked operator+(const Tracked& left, const Tracked& right) {
  return with_settled(left, right, [](const Tracked& a, const Tracked& b) {
    return result_of(a, b, a.value + b.value, a.error + b.error);
  });
}

inline Tracked operator-(const Tracked& a, const Tracked& b) { return a + -b; }

inline Tracked operator*(const Tracked& left, const Tracked& right) {
  return with_settled(left, right, [](const Tracked& a, const Tracked& b) {
    const double error = ((std::abs(a.value) + a.error) * b.error) + (std::abs(b.value) * a.error);
    return result_of(a, b, a.value * b.value, error);
  });
}

inline Tracked operator/(const Tracked& left, const Tracked& right) {
  return with_settled(left, right, [](const Tracked& a, const Tracked& b) {
    const double quotient = a.value / b.value;
    const double least = std::abs(b.value) - b.error;
    return result_of(a, b, quotient,
                     least > 0 ? (a.error + (std::abs(quotient) * b.error)) / least : kUnbounded);
  });
}

inline Tracked stored(const Tracked& x) { return x.rounded(x.steps->stored); }

inline Tracked weighted(const Tracked& factor, const Tracked& x) {
  if (std::abs(factor.value) != 1 || factor.error != 0) return stored(factor * x);
  return factor.value > 0 ? x : -x;
}

// A form that has overflowed bounds nothing, but can be the reason for a wrong result.
inline Tracked either(Tracked first, const Tracked& second) {
  if (std::isfinite(second.value + second.error)) first.error = std::max(first.error, second.error);
  first.unrounded |= second.unrounded;
  first.overflows |= second.overflows;
  return first;
}

// Twice the errors, since for float64 data the values here are themselves a kernel's.
inline bool may_swap(const Tracked& a, const Tracked& b) {
  return std::abs(a.value - b.value) < 2 * (a.error + b.error);
}

// Where a kernel's comparison can come out the other way, the bound reaches the other branch.
inline Tracked if_less(const Tracked& left, const Tracked& right, const Tracked& then,
                       const Tracked& otherwise) {
  return with_settled(left, right, [&](const Tracked& a, const Tracked& b) {
    const bool less = a.value < b.value;
    Tracked taken = less ? then : otherwise;
    taken.steps = a.steps;
    if (!may_swap(a, b)) return taken;
    Tracked other = less ? otherwise : then;
    other.error += std::abs(taken.value - other.value);
    return either(taken, other);
  });
}

inline Tracked maximum(const Tracked& left, const Tracked& right) {
  return with_settled(left, right, [](const Tracked& a, const Tracked& b) {
    const Tracked larger = a.value > b.value || std::isnan(a.value) ? a : b;
    return may_swap(a, b) ? either(either(larger, a), b) : larger;
  });
}

Tracked cos(const Tracked& x);
Tracked erf(const Tracked& x);
Tracked exp(const Tracked& x);
Tracked expm1(const Tracked& x);
Tracked log1p(const Tracked& x);
Tracked logistic(const Tracked& x);
Tracked raised(const Tracked& base, const Tracked& exponent);
Tracked sin(const Tracked& x);
Tracked tanh(const Tracked& x);

}  // namespace samebits::pointwise
