// What element-wise formulas need of double, Ball and Mpfr, beyond reference/numbers/real.h.
#pragma once

#include "reference/numbers/real.h"

namespace samebits::pointwise {

using samebits::erf;
using samebits::exp;
using samebits::maximum;
using samebits::tanh;
using std::cos;
using std::expm1;
using std::log1p;
using std::sin;

Ball cos(const Ball& x);
Ball expm1(const Ball& x);
Ball log1p(const Ball& x);
Ball sin(const Ball& x);
Mpfr cos(const Mpfr& x);
Mpfr expm1(const Mpfr& x);
Mpfr log1p(const Mpfr& x);
Mpfr sin(const Mpfr& x);

// x^y, with C's special cases.
inline double raised(double x, double y) {
  if (y == 2) return x * x;
  return y == 3 ? x * x * x : std::pow(x, y);
}
Ball raised(const Ball& x, const Ball& y);
Mpfr raised(const Mpfr& x, const Mpfr& y);

// `otherwise` if a or b is NaN.
inline double if_less(double a, double b, double then, double otherwise) {
  return a < b ? then : otherwise;
}
Ball if_less(const Ball& a, const Ball& b, const Ball& then, const Ball& otherwise);
Mpfr if_less(const Mpfr& a, const Mpfr& b, const Mpfr& then, const Mpfr& otherwise);

template <class Real>
Real logistic(const Real& x) {
  return Real(1) / (Real(1) + exp(-x));
}

// The rest say how a kernel may compute, which only Tracked takes note of.

// An intermediate that may be rounded to the tensors' format.
template <class Real>
Real stored(const Real& x) {
  return x;
}

// Two legal forms of one value. The first defines it.
template <class Real>
Real either(const Real& first, const Real& /*second*/) {
  return first;
}

// A product that may be stored, and is exact if the factor is 1 or -1.
template <class Real>
Real weighted(const Real& factor, const Real& x) {
  return factor * x;
}

}  // namespace samebits::pointwise
