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

// Activations.

// `kept` where |x| exceeds the bound, less `pull` towards zero; else zero.
template <class V>
SAMEBITS_FORMULA V shrink(V kept, V x, V bound, V pull) {
  return absolute(x) <= bound ? V{} : (x < 0 ? kept + pull : kept - pull);
}

template <class V>
SAMEBITS_FORMULA V sigmoid(V x) {
  return logistic(x).value;
}
template <class V>
SAMEBITS_FORMULA V sigmoid_backward(V g, V result) {
  return (g * (1 - result)) * result;
}
template <class V>
SAMEBITS_FORMULA V tanh_backward(V g, V result) {
  return g * ((1 - result) * (1 + result));
}
// SiLU is x gated by itself.
template <class V>
SAMEBITS_FORMULA V gated(V x, V gate) {
  return x * logistic(gate).value;
}

template <class V>
SAMEBITS_FORMULA V gate_backward(V g, V x, V gate) {
  const Logistic<V> open = logistic(gate);
  return (g * x) * (open.value * open.complement);
}

template <class V>
SAMEBITS_FORMULA V silu_backward(V g, V x) {
  const Logistic<V> open = logistic(x);
  return g * (open.value * (1 + (x * open.complement)));
}

// The normal distribution's function, given e^(-x^2 / 2).
template <class V>
SAMEBITS_FORMULA V share_below(V x, V bell) {
  const V tail = (0.5 * bell) * scaled_erfc(magnitude(x) * 0.7071067811865476);
  return x < 0 ? tail : 1 - tail;
}

template <class V>
SAMEBITS_FORMULA V gelu(V x) {
  return x * share_below(x, exp(-0.5 * (x * x)));
}

template <class V>
SAMEBITS_FORMULA V gelu_backward(V g, V x) {
  const V bell = exp(-0.5 * (x * x));
  return g * (share_below(x, bell) + ((x * bell) * 0.3989422804014327));
}

// (1 + tanh u) / 2 is the logistic function of 2 u.
inline constexpr double kGeluSlope = 1.5957691216057308;  // 2 sqrt(2 / pi)
inline constexpr double kGeluCubic = 0.044715;

template <class V>
SAMEBITS_FORMULA Logistic<V> gelu_gate(V x) {
  return logistic((kGeluSlope * x) * (1 + (kGeluCubic * (x * x))));
}

template <class V>
SAMEBITS_FORMULA V gelu_tanh(V x) {
  return x * gelu_gate(x).value;
}

template <class V>
SAMEBITS_FORMULA V gelu_tanh_backward(V g, V x) {
  const Logistic<V> open = gelu_gate(x);
  const V slope = kGeluSlope * (1 + ((3 * kGeluCubic) * (x * x)));
  return g * (open.value * (1 + ((x * slope) * open.complement)));
}

template <class V>
SAMEBITS_FORMULA V elu(V x, V alpha, V scale, V rate) {
  return scale * (x > 0 ? x : alpha * expm1(x * rate));
}

template <class V>
SAMEBITS_FORMULA V elu_backward(V g, V x, V alpha, V scale, V rate) {
  return (g * scale) * (x <= 0 ? (alpha * rate) * exp(x * rate) : splat<V>(1));
}

template <class V>
SAMEBITS_FORMULA V elu_result_backward(V g, V result, V alpha, V scale, V rate) {
  return g * (result <= 0 ? rate * (result + (alpha * scale)) : scale);
}

// ln(1 + e^x)
template <class V>
SAMEBITS_FORMULA V soft_ramp(V x) {
  return (x > 0 ? x : V{}) + log1p(exp(-magnitude(x)));
}
template <class V>
SAMEBITS_FORMULA V softplus(V x, V beta, V limit) {
  return x * beta > limit ? x : soft_ramp(x * beta) / beta;
}
template <class V>
SAMEBITS_FORMULA V softplus_backward(V g, V x, V beta, V limit) {
  return x * beta > limit ? g : gated(g, x * beta);
}
template <class V>
SAMEBITS_FORMULA V log_sigmoid(V x) {
  return -soft_ramp(-x);
}
template <class V>
SAMEBITS_FORMULA V log_sigmoid_backward(V g, V x) {
  return gated(g, -x);
}
template <class V>
SAMEBITS_FORMULA V mish(V x) {
  return x * tanh(soft_ramp(x));
}

template <class V>
SAMEBITS_FORMULA V mish_backward(V g, V x) {
  const V ramp = soft_ramp(x);
  const Logistic<V> open = logistic(2 * ramp);  // 1 - tanh^2 is 4 times the product of its parts
  return g * (tanh(ramp) + (gated(x, x) * (4 * (open.value * open.complement))));
}

template <class V>
SAMEBITS_FORMULA V hardsigmoid(V x) {
  return clamp(x + 3, V{}, splat<V>(6)) / 6;
}
template <class V>
SAMEBITS_FORMULA V hardsigmoid_backward(V g, V x) {
  return keep_between(g / 6, x, splat<V>(-3), splat<V>(3));
}
template <class V>
SAMEBITS_FORMULA V hardswish(V x) {
  return x * hardsigmoid(x);
}
template <class V>
SAMEBITS_FORMULA V hardswish_backward(V g, V x) {
  return x <= -3 ? V{} : (x < 3 ? g * ((x / 3) + 0.5) : g);
}

// Losses of x against a target.

template <class V>
SAMEBITS_FORMULA V squared_error(V x, V target) {
  return (x - target) * (x - target);
}
template <class V>
SAMEBITS_FORMULA V error_backward(V g, V x, V target, V scale) {
  return ((x - target) * scale) * g;
}

// Huber's loss over `divisor`. Smooth L1 has the divisor delta.
template <class V>
SAMEBITS_FORMULA V huber(V x, V target, V delta, V divisor) {
  const V error = absolute(x - target);
  return error < delta ? (0.5 * (error * error)) / divisor
                       : (delta / divisor) * (error - (0.5 * delta));
}

template <class V>
SAMEBITS_FORMULA V huber_backward(V g, V x, V target, V delta, V scale) {
  return (clamp(x - target, -delta, delta) * scale) * g;
}

template <class V>
SAMEBITS_FORMULA V sign_backward(V g, V x, V target, V scale) {
  return ((x < target ? -scale : (x > target ? scale : x - target)) * g);
}

// With PyTorch's floors on the logarithms and on the denominator.
template <class V>
SAMEBITS_FORMULA V binary_entropy(V x, V target, V weight) {
  const V floor = splat<V>(-100);
  return weight * (((target - 1) * maximum(log1p(-x), floor)) - (target * maximum(log(x), floor)));
}

template <class V>
SAMEBITS_FORMULA V binary_entropy_backward(V g, V x, V target, V weight, V scale) {
  return ((g * (x - target)) / maximum((1 - x) * x, splat<V>(double{1e-12F}))) * (weight * scale);
}

// The positive class has the weight `positive`.
template <class V>
SAMEBITS_FORMULA V logit_entropy(V x, V target, V weight, V positive) {
  return weight * (((1 - target) * soft_ramp(x)) + ((positive * target) * soft_ramp(-x)));
}
