// What a Map (map.h) can compute of one element. g is the gradient of the result.

// Arithmetic. No product is fused with a sum, so an optimizer that scales a tensor in one call and
// adds it in the next gets the bits of one that does both at once.

template <class V>
SAMEBITS_FORMULA V copy(V x) {
  return x;
}
// In double, which holds any index.
template <class V>
SAMEBITS_FORMULA V copy_index(V x) {
  return x;
}
template <class V>
SAMEBITS_FORMULA V add(V a, V b, V scale) {
  return a + (scale * b);
}
template <class V>
SAMEBITS_FORMULA V multiply(V a, V b) {
  return a * b;
}
template <class V>
SAMEBITS_FORMULA V multiply_three(V a, V b, V c) {
  return (a * b) * c;
}
template <class V>
SAMEBITS_FORMULA V divide(V a, V b) {
  return a / b;
}
template <class V>
SAMEBITS_FORMULA V square_root(V x) {
  return root(x);
}
template <class V>
SAMEBITS_FORMULA V add_product(V a, V b, V c, V scale) {
  return a + ((scale * b) * c);
}
template <class V>
SAMEBITS_FORMULA V add_quotient(V a, V b, V c, V scale) {
  return a + ((scale * b) / c);
}
template <class V>
SAMEBITS_FORMULA V blend(V a, V a_scale, V b, V b_scale) {
  return (a_scale * a) + (b_scale * b);
}
template <class V>
SAMEBITS_FORMULA V scaled_difference(V a, V b, V scale) {
  return (a - b) * scale;
}
template <class V>
SAMEBITS_FORMULA V subtract_twice(V a, V b, V c) {
  return (a - b) - c;
}

// From the nearer end, so that both ends are met exactly.
template <class V>
SAMEBITS_FORMULA V lerp(V a, V b, V weight) {
  return weight * weight < splat<V>(0.25) ? a + (weight * (b - a)) : b - ((1 - weight) * (b - a));
}

template <class V>
SAMEBITS_FORMULA V reciprocal_root(V x, V eps) {
  return 1 / root(eps == 0 ? x : x + eps);
}

template <class V>
SAMEBITS_FORMULA V truncated_quotient(V a, V b) {
  return whole_part(a / b);
}
template <class V>
SAMEBITS_FORMULA V truncated_remainder(V a, V b) {
  return leftover(a, b);
}

// 1 where the truncated remainder has not the sign of the divisor, and else 0.
template <class V>
SAMEBITS_FORMULA V overshoots(V rest, V b) {
  return (b < 0 ? -rest : rest) < 0 ? splat<V>(1) : V{};
}

template <class V>
SAMEBITS_FORMULA V floored_remainder(V a, V b) {
  const V rest = leftover(a, b);
  return overshoots(rest, b) == 1 ? rest + b : rest;
}

// As Python's //, which takes the whole number nearest to an all but exact quotient.
template <class V>
SAMEBITS_FORMULA V floored_quotient(V a, V b) {
  const V rest = leftover(a, b);
  const V quotient = ((a - rest) / b) - overshoots(rest, b);
  const V whole = whole_part(quotient);
  const V up = quotient - whole > splat<V>(0.5) ? whole + 1 : whole;
  return b == 0 ? a / b : (quotient - whole <= splat<V>(-0.5) ? whole - 1 : up);
}

// The whole number nearest to x * up / down, the even one at a tie, and scaled back.
template <class V>
SAMEBITS_FORMULA V round_to(V x, V up, V down) {
  const V scaled = (x * up) / down;
  const V whole = whole_part(scaled);
  const V away = scaled < 0 ? whole - 1 : whole + 1;
  const V even = whole_part(whole / 2) * 2 == whole ? whole : away;
  const V excess = (scaled - whole) * (scaled - whole);
  return ((excess > splat<V>(0.25) ? away : (excess == splat<V>(0.25) ? even : whole)) / up) * down;
}

// Choices. They round nothing, but libraries disagree about the sign of a zero.

template <class V>
SAMEBITS_FORMULA V larger(V a, V b) {
  return maximum(a, b);
}
template <class V>
SAMEBITS_FORMULA V smaller(V a, V b) {
  return -maximum(-a, -b);
}
template <class V>
SAMEBITS_FORMULA V clamp(V x, V low, V high) {
  return smaller(maximum(x, low), high);
}
template <class V>
SAMEBITS_FORMULA V choose_at_most(V x, V limit, V at_most, V above) {
  return x <= limit ? at_most : above;
}
template <class V>
SAMEBITS_FORMULA V keep_between(V g, V x, V low, V high) {
  return x <= low ? V{} : (x >= high ? V{} : g);
}
template <class V>
SAMEBITS_FORMULA V leak(V g, V x, V slope) {
  return x > 0 ? g : g * slope;
}
template <class V>
SAMEBITS_FORMULA V absolute(V x) {
  return x > 0 ? x : 0 - x;
}
// A softmax's result, or zero where its row's largest logit is minus infinity.
template <class V>
SAMEBITS_FORMULA V divide_unless_masked(V x, V total, V largest) {
  return largest == splat<V>(-kInfinity) ? V{} : x / total;
}
template <class V>
SAMEBITS_FORMULA V finite_or_zero(V x) {
  return absolute(x) < splat<V>(kInfinity) ? x : V{};
}

template <class V>
SAMEBITS_FORMULA V number_or_zero(V x) {
  return is_nan(x) ? V{} : x;
}

// Normalisation.

template <class V>
SAMEBITS_FORMULA V normalise(V x, V mean, V rstd, V gain, V shift) {
  return (((x - mean) * rstd) * gain) + shift;
}

// The means are those of g, and of g times the normalised input.
template <class V>
SAMEBITS_FORMULA V normalise_backward(V g, V normalised, V mean, V product_mean, V scale) {
  return ((g - mean) - (normalised * product_mean)) * scale;
}

// Functions that functions.inc does not give as they are.

template <class V>
SAMEBITS_FORMULA V exp_of_difference(V x, V shift) {
  return exp(x - shift);
}
template <class V>
SAMEBITS_FORMULA V exp2(V x) {
  return exp(x * kLn2);
}
template <class V>
SAMEBITS_FORMULA V scaled_log(V x, V scale) {
  return scale * log(x);
}
template <class V>
SAMEBITS_FORMULA V tan(V x) {
  return sin(x) / cos(x);
}
template <class V>
SAMEBITS_FORMULA V xlogy(V x, V y) {
  return is_nan(y) ? y : (x == 0 ? V{} : x * log(y));
}
template <class V>
SAMEBITS_FORMULA V log_softmax_backward(V g, V result, V total) {
  return g - (exp(result) * total);
}

template <class V>
SAMEBITS_FORMULA V asin(V x) {
  return atan2(x, root((1 - x) * (1 + x)));
}
template <class V>
SAMEBITS_FORMULA V acos(V x) {
  return atan2(root((1 - x) * (1 + x)), x);
}
template <class V>
SAMEBITS_FORMULA V cosh(V x) {
  return 0.5 * (exp(magnitude(x)) + exp(-magnitude(x)));
}
template <class V>
SAMEBITS_FORMULA V sinh(V x) {
  return times_sign_of(0.5 * (expm1(magnitude(x)) - expm1(-magnitude(x))), x);
}
template <class V>
SAMEBITS_FORMULA V asinh(V x) {
  const V a = magnitude(x);
  const V rest = a < kInfinity ? (a * a) / (1 + root(1 + (a * a))) : a;
  return times_sign_of(log1p(a + rest), x);
}
template <class V>
SAMEBITS_FORMULA V acosh(V x) {
  return log1p((x - 1) + (root(x - 1) * root(x + 1)));
}
template <class V>
SAMEBITS_FORMULA V atanh(V x) {
  return times_sign_of(0.5 * log1p((2 * magnitude(x)) / (1 - magnitude(x))), x);
}
template <class V>
SAMEBITS_FORMULA V hypot(V a, V b) {
  const V length = magnitude(b) == kInfinity ? magnitude(b) : root((a * a) + (b * b));
  return magnitude(a) == kInfinity ? magnitude(a) : length;
}
template <class V>
SAMEBITS_FORMULA V logaddexp(V a, V b) {
  return a == b ? a + kLn2 : maximum(a, b) + log1p(exp(-magnitude(a - b)));
}

// Of x kept between `low` and `high`.
template <class V>
SAMEBITS_FORMULA V logit(V x, V low, V high) {
  const V p = clamp(x, low, high);
  return log(p / (1 - p));
}

// Beyond the bounds it is `outside`.
template <class V>
SAMEBITS_FORMULA V logit_backward(V g, V x, V low, V high, V outside) {
  return x < low ? outside : (x > high ? outside : g / (x * (1 - x)));
}
