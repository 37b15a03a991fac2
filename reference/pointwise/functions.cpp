#include "reference/pointwise/functions.h"

#include <limits>

namespace samebits::pointwise {
namespace {

Ball no_bound() { return {0, 0, std::numeric_limits<double>::infinity()}; }

template <class Function, class... Arguments>
Mpfr by_mpfr(Function function, const Arguments&... arguments) {
  Mpfr result;
  function(result.get(), arguments.get()..., MPFR_RNDN);
  return result;
}

}  // namespace

Mpfr cos(const Mpfr& x) { return by_mpfr(mpfr_cos, x); }
Mpfr expm1(const Mpfr& x) { return by_mpfr(mpfr_expm1, x); }
Mpfr log1p(const Mpfr& x) { return by_mpfr(mpfr_log1p, x); }
Mpfr sin(const Mpfr& x) { return by_mpfr(mpfr_sin, x); }
Mpfr raised(const Mpfr& x, const Mpfr& y) { return by_mpfr(mpfr_pow, x, y); }

Mpfr if_less(const Mpfr& a, const Mpfr& b, const Mpfr& then, const Mpfr& otherwise) {
  return mpfr_less_p(a.get(), b.get()) != 0 ? then : otherwise;
}

// Left to MPFR.
Ball cos(const Ball& /*x*/) { return no_bound(); }
Ball sin(const Ball& /*x*/) { return no_bound(); }
Ball expm1(const Ball& x) { return exp(x) - 1; }
Ball log1p(const Ball& x) { return log(x + 1); }

Ball raised(const Ball& x, const Ball& y) {
  const bool is_small_whole = y.tail == 0 && y.radius == 0 && y.value >= 1 && y.value <= 16 &&
                              y.value == std::floor(y.value);
  return is_small_whole ? power(x, static_cast<std::int64_t>(y.value)) : exp(log(x) * y);
}

Ball if_less(const Ball& a, const Ball& b, const Ball& then, const Ball& otherwise) {
  const Ball gap = b - a;
  if (!gap.is_finite() || std::abs(gap.value) < 2 * gap.radius) return no_bound();
  return gap.value > 0 ? then : otherwise;
}

}  // namespace samebits::pointwise
