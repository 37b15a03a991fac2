// The formulas of activations. g is the gradient of the result.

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
