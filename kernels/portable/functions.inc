// The elementary functions, for float32 results. V holds doubles, and nothing is fused.
//
// Each has a relative error below 2^-30, so one rounding to float32 leaves it within 0.52 ULP.
// `scripts/bench functions` checks that over every float32.

inline constexpr double kInfinity = __builtin_huge_val();
inline constexpr double kNan = __builtin_nan("");
inline constexpr double kLn2 = 0.6931471805599453;
inline constexpr double kHalfPi = 1.5707963267948966;
inline constexpr double kTwoOverRootPi = 1.1283791670955126;
// Adding it leaves the nearest integer in the low bits, for magnitudes below 2^51.
inline constexpr double kRounder = 0x1.8p52;
inline constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

template <class V>
SAMEBITS_FORMULA V magnitude(V x) {
  return double_of(bits_of(x) & ~kSignBit);
}

// x, negated if `other` has its sign bit set.
template <class V>
SAMEBITS_FORMULA V times_sign_of(V x, V other) {
  return double_of(bits_of(x) ^ (bits_of(other) & kSignBit));
}

template <class V>
SAMEBITS_FORMULA V nearest(V x) {
  return (x + kRounder) - kRounder;
}

// (c0 + c1 x) + x^2 ((c2 + c3 x) + x^2 (...)), which has half the latency of Horner's form.
template <class V, class... More>
SAMEBITS_FORMULA V polynomial(V x, double c0, double c1, More... more) {
  if constexpr (sizeof...(More) == 0) {
    return c0 + (c1 * x);
  } else {
    return (c0 + (c1 * x)) + ((x * x) * polynomial(x, more...));
  }
}

// e^x = scale (1 + rest). Beyond this bound, no product with two floats comes back into range.
inline constexpr double kLargestExponent = 400;

template <class V>
struct Exponential {
  V scale;
  V rest;
};

// x = n ln 2 + r, with Taylor's series to r^9.
template <class V>
SAMEBITS_FORMULA Exponential<V> exponential_parts(V x) {
  const V below = x > kLargestExponent ? splat<V>(kLargestExponent) : x;
  const V within = below < -kLargestExponent ? splat<V>(-kLargestExponent) : below;
  const V shifted = (within * 1.4426950408889634) + kRounder;
  const V r = within - ((shifted - kRounder) * kLn2);
  const V series = polynomial(r, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040,
                              1.0 / 40320, 1.0 / 362880);
  const V scale = double_of((bits_of(shifted) + 1023) << 52);
  return {x < -kLargestExponent ? V{} : scale, r + ((r * r) * series)};
}

template <class V>
SAMEBITS_FORMULA V exp(V x) {
  const Exponential<V> parts = exponential_parts(x);
  return parts.scale + (parts.scale * parts.rest);
}

template <class V>
SAMEBITS_FORMULA V expm1(V x) {
  const Exponential<V> parts = exponential_parts(x);
  return x == 0 ? x : (parts.scale - 1) + (parts.scale * parts.rest);
}

// x = 2^k m with m in [1/sqrt 2, sqrt 2), and ln m = 2 atanh s, by its series to s^15.
template <class V>
SAMEBITS_FORMULA V log(V x) {
  constexpr std::uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  constexpr std::uint64_t kFraction = (std::uint64_t{1} << 52) - 1;
  const auto moved = bits_of(x) + (kOne - kRootHalf);
  const V k = double_of((moved >> 52) | 0x4330000000000000) - (0x1p52 + 1023);
  const V m = double_of((moved & kFraction) + kRootHalf);
  const V s = (m - 1) / (m + 1);
  const V series =
      polynomial(s * s, 2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15);
  const V positive = x < kInfinity ? (k * kLn2) + (s * series) : x;
  return x > 0 ? positive : (x == 0 ? splat<V>(-kInfinity) : splat<V>(kNan));
}

template <class V>
SAMEBITS_FORMULA V log1p(V x) {
  return magnitude(x) < 0x1p-18 ? x * (1 - (0.5 * x)) : log(1 + x);
}

template <class V>
SAMEBITS_FORMULA V tanh(V x) {
  const V grown = expm1(2 * magnitude(x));
  return times_sign_of(grown / (grown + 2), x);
}

// 1 / (1 + e^-x), and 1 minus that, each without cancellation.
template <class V>
struct Logistic {
  V value;
  V complement;
};

template <class V>
SAMEBITS_FORMULA Logistic<V> logistic(V x) {
  const V small = exp(-magnitude(x));
  const V upper = 1 / (1 + small);
  const V lower = small * upper;
  return {x < 0 ? lower : upper, x < 0 ? upper : lower};
}

// e^(x^2) erfc x for x >= 0. With t = 2 / (2 + x) it is t Q(t), where Q interpolates at the 14
// Chebyshev points of [1/8, 1].
template <class V>
SAMEBITS_FORMULA V scaled_erfc(V x) {
  const V t = 2 / (2 + x);
  return t * polynomial(t, 0.2820947038169643, 0.2820989496120296, 0.24674543494775583,
                        0.17739449248425854, 0.07489976850607506, 0.045650737848165306,
                        -0.2588509689185367, 0.534519765872057, -1.2278689684447088,
                        1.8206707968410893, -1.606860123016036, 0.8484220257011871,
                        -0.25138925668095924, 0.032472641450471955);
}

template <class V>
SAMEBITS_FORMULA V erfc(V x) {
  const V tail = exp(-(x * x)) * scaled_erfc(magnitude(x));
  return x < 0 ? 2 - tail : tail;
}

// Below 1/2, Taylor's series to x^15.
template <class V>
SAMEBITS_FORMULA V erf(V x) {
  const V series = polynomial(x * x, 1, -1.0 / 3, 1.0 / 10, -1.0 / 42, 1.0 / 216, -1.0 / 1320,
                              1.0 / 9360, -1.0 / 75600);
  return magnitude(x) < 0.5 ? (x * kTwoOverRootPi) * series
                            : times_sign_of(1 - erfc(magnitude(x)), x);
}

// Winitzki's approximation, which is within 0.2%, and two steps of Halley's method.
template <class V>
SAMEBITS_FORMULA V erfinv(V y) {
  const V a = magnitude(y);
  const V w = -log1p(-(a * a));
  const V c = 4.330746750799873 - (0.5 * w);
  V x = root((w / 0.147) / (root((c * c) + (w / 0.147)) + c));
  for (int step = 0; step < 2; ++step) {
    const V excess = a < 0.5 ? erf(x) - a : (1 - a) - erfc(x);
    const V newton = excess / (kTwoOverRootPi * exp(-(x * x)));
    x -= newton / (1 + (x * newton));
  }
  return times_sign_of(a == 1 ? splat<V>(kInfinity) : magnitude(x), y);
}

// With the special cases of C's pow.
template <class V>
SAMEBITS_FORMULA V pow(V x, V y) {
  const V a = magnitude(x);
  const V power = a == 1 ? splat<V>(1) : exp(y * log(a));
  const V modest = magnitude(y) >= 0x1p51 ? V{} : y;  // larger floats are even
  const V whole = nearest(0.5 * modest) == 0.5 * modest ? power : times_sign_of(power, x);
  const V negative = x > -kInfinity ? splat<V>(kNan) : power;
  const V broken = x < 0 ? negative : power;
  return y == 0 ? splat<V>(1) : (nearest(modest) == modest ? whole : broken);
}

// A number of quarter turns, as a whole number and a rest of at most 1/2.
template <class V>
struct Quarters {
  V whole{};
  V rest{};

  // The term has at most 48 bits, so from 2^50 it is a multiple of 4.
  SAMEBITS_FORMULA void add(V term) {
    const V kept = term < 0x1p50 ? term : V{};
    const V sum = rest + (kept - nearest(kept));
    whole += nearest(kept) + nearest(sum);
    rest = sum - nearest(sum);
  }
};

// 2 / pi in pieces of 24 bits, whose products with a float are exact.
template <class V>
SAMEBITS_FORMULA Quarters<V> quarters_in(V x) {
  Quarters<V> quarters;
  quarters.add(x * 0xa2f983p-24);
  quarters.add(x * 0x6e4e44p-48);
  quarters.add(x * 0x1529fcp-72);
  quarters.add(x * 0x2757d1p-96);
  quarters.add(x * 0xf534ddp-120);
  quarters.add(x * 0xc0db62p-144);
  quarters.add(x * 0x95993cp-168);
  quarters.add(x * 0x439041p-192);
  quarters.rest += x - x;  // NOLINT(misc-redundant-expression): NaN unless x is finite
  return quarters;
}

// Taylor's series to y^11 and y^10, on an eighth of a turn each way.
template <class V>
SAMEBITS_FORMULA V sine_of_quarters(V whole, V rest) {
  const V y = rest * kHalfPi;
  const V sine =
      y * polynomial(y * y, 1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800);
  const V cosine =
      polynomial(y * y, 1, -1.0 / 2, 1.0 / 24, -1.0 / 720, 1.0 / 40320, -1.0 / 3628800);
  const V quadrant = whole - (4 * nearest(0.25 * whole));  // from -2 to 2
  return magnitude(quadrant) == 1 ? quadrant * cosine : (quadrant == 0 ? sine : -sine);
}

template <class V>
SAMEBITS_FORMULA V sin(V x) {
  const Quarters<V> quarters = quarters_in(magnitude(x));
  return times_sign_of(sine_of_quarters(quarters.whole, quarters.rest), x);
}

template <class V>
SAMEBITS_FORMULA V cos(V x) {
  const Quarters<V> quarters = quarters_in(magnitude(x));
  return sine_of_quarters(quarters.whole + 1, quarters.rest);
}

// The angle of the point (x, y). The lesser of |y / x| and |x / y| has its angle halved twice, to
// at most pi / 16, and then Taylor's series goes to t^15.
template <class V>
SAMEBITS_FORMULA V atan2(V y, V x) {
  const V across = magnitude(x);
  const V up = magnitude(y);
  const V ratio = up < across ? up / across : across / up;
  V t = up == across ? (up == 0 ? V{} : splat<V>(1)) : ratio;
  for (int halving = 0; halving < 2; ++halving) t /= 1 + root(1 + (t * t));
  const V least = t * polynomial(t * t, 4, -4.0 / 3, 4.0 / 5, -4.0 / 7, 4.0 / 9, -4.0 / 11,
                                 4.0 / 13, -4.0 / 15);
  const V acute = up > across ? kHalfPi - least : least;
  return times_sign_of(times_sign_of(splat<V>(1), x) < 0 ? (2 * kHalfPi) - acute : acute, y);
}
