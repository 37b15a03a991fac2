// The formulas of losses, of x against a target. g is the gradient of the result.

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
