// Activations and their gradients, in the forms that PyTorch documents. The forward passes of
// sigmoid, tanh, SiLU and GELU are in reference/rules. In a gradient, `x` is what the forward pass
// saved, and the gate or slope may be stored.
#include "reference/pointwise/definition.h"

namespace samebits::pointwise {
namespace {

// A constant, which a kernel has only to its working precision.
template <class Real>
Real constant(const Real& /*like*/, double value, double tail = 0) {
  return Real(value) + tail;
}

template <class Real>
Real root_of_half(const Real& like) {
  return constant(like, 0x1.6a09e667f3bcdp-1, -0x1.bdd3413b26456p-55);
}

template <class Real>
Real root_of_two_over_pi(const Real& like) {
  return constant(like, 0x1.9884533d43651p-1, -0x1.cbc0d30ebfd15p-55);
}

// log(1 + e^x). The plain form overflows long before its result does.
template <class Real>
Real soft_plus(const Real& x) {
  return either(maximum(x, 0) + log1p(exp(-magnitude(x))), log1p(exp(x)));
}

template <class Real>
Real sixth_of(const Real& x) {
  return either(x / 6, x * (Real(1) / 6));
}

// Zero unless low < x < high.
template <class Real>
Real if_between(const Real& x, const std::type_identity_t<Real>& low,
                const std::type_identity_t<Real>& high, const Real& inside) {
  return if_less(low, x, if_less(x, high, inside, 0), 0);
}

void define_piecewise_linear(Definitions& rules) {
  rules["relu"] = define({"x"}, [](const auto& x) { return maximum(x, 0); });
  // The second comparison fails only for NaN, which stays.
  rules["threshold"] = define(
      {"x", "threshold", "value"}, [](const auto& x, const auto& threshold, const auto& value) {
        return if_less(threshold, x, x, if_less(minimum(x, 0), 1, value, x));
      });
  rules["threshold_backward"] = define(
      {"x", "grad_out", "threshold"},
      [](const auto& x, const auto& grad, const auto& threshold) {
        return if_less(threshold, x, grad, 0);
      },
      branches_differ);
  rules["leaky_relu"] = define(
      {"x", "slope"}, [](const auto& x, const auto& slope) { return if_less(0, x, x, x * slope); },
      limit_or_nan);
  rules["leaky_relu_backward"] = define(
      {"x", "grad_out", "slope"},
      [](const auto& x, const auto& grad, const auto& slope) {
        return if_less(0, x, grad, grad * slope);
      },
      branches_differ);
  rules["hardtanh_backward"] = define(
      {"x", "grad_out", "low", "high"},
      [](const auto& x, const auto& grad, const auto& low, const auto& high) {
        return if_between(x, low, high, grad);
      },
      branches_differ);
}

void define_hard_gates(Definitions& rules) {
  rules["hardsigmoid"] = define({"x"}, [](const auto& x) {
    return either(sixth_of(clamped(stored(x + 3), 0, 6)), clamped(sixth_of(x) + 0.5, 0, 1));
  });
  rules["hardsigmoid_backward"] = define(
      {"x", "grad_out"},
      [](const auto& x, const auto& grad) { return if_between(x, -3, 3, sixth_of(grad)); },
      branches_differ);
  rules["hardswish"] = define(
      {"x"},
      [](const auto& x) {
        const auto gate = clamped(stored(x + 3), 0, 6);
        return either(x * clamped(sixth_of(x) + 0.5, 0, 1), sixth_of(stored(x * gate)));
      },
      limit_or_nan);
  // Versions of PyTorch differ on the side that each kink belongs to, as they would on a constant.
  rules["hardswish_backward"] = define(
      {"x", "grad_out"},
      [](const auto& x, const auto& grad) {
        const auto kink = constant(x, 3);
        const auto inside = grad * stored((2 * sixth_of(x)) + 0.5);
        return if_less(-kink, x, if_less(x, kink, inside, grad), 0);
      },
      branches_differ);
}

// e^x - 1 may be formed as it is written, and then has an absolute error only.
void define_exponential_units(Definitions& rules) {
  rules["elu"] =
      define({"x", {"alpha", 1}, {"scale", 1}, {"input_scale", 1}},
             [](const auto& x, const auto& alpha, const auto& scale, const auto& input_scale) {
               const auto below = (exp(x * input_scale) - 1) * stored(alpha * scale);
               return if_less(0, x, x * scale, below);
             });
  rules["celu"] = define({"x", {"alpha", 1}}, [](const auto& x, const auto& alpha) {
    return if_less(0, x, x, (exp(x * stored(1 / alpha)) - 1) * alpha);
  });
  rules["elu_backward"] = define(
      {"x", "grad_out", "alpha", "scale", "input_scale"},
      [](const auto& x, const auto& grad, const auto& alpha, const auto& scale,
         const auto& input_scale) {
        const auto below = grad * input_scale * stored(alpha * scale) * exp(x * input_scale);
        return if_less(0, x, grad * scale, below);
      },
      branches_differ);
  rules["elu_backward_from_result"] = define(
      {"x", "grad_out", "alpha", "scale", "input_scale"},
      [](const auto& x, const auto& grad, const auto& alpha, const auto& scale,
         const auto& input_scale) {
        return if_less(0, x, grad * scale, grad * input_scale * (x + stored(alpha * scale)));
      },
      branches_differ);
}

void define_soft_units(Definitions& rules) {
  rules["softplus"] = define({"x", {"beta", 1}, {"threshold", 20}},
                             [](const auto& x, const auto& beta, const auto& threshold) {
                               return if_less(threshold, x * beta, x, soft_plus(x * beta) / beta);
                             });
  rules["softplus_backward"] = define(
      {"x", "grad_out", {"beta", 1}, {"threshold", 20}},
      [](const auto& x, const auto& grad, const auto& beta, const auto& threshold) {
        const auto power = exp(x * beta);
        const auto below = either(grad * stored(logistic(x * beta)), grad * power / (power + 1));
        return if_less(threshold, x * beta, grad, below);
      },
      branches_differ);
  rules["log_sigmoid"] =
      define({"x"}, [](const auto& x) { return minimum(x, 0) - log1p(exp(-magnitude(x))); });
  // The forward pass keeps e^-|x| in the tensors' format.
  rules["log_sigmoid_backward"] = define(
      {"x", "grad_out"},
      [](const auto& x, const auto& grad) {
        const auto kept = stored(exp(-magnitude(x)));
        const auto share = kept / (kept + 1);
        return grad * if_less(x, 0, 1 - share, share);
      },
      branches_differ);
  rules["mish"] =
      define({"x"}, [](const auto& x) { return x * stored(tanh(soft_plus(x))); }, limit_or_nan);
  rules["mish_backward"] = define(
      {"x", "grad_out"},
      [](const auto& x, const auto& grad) {
        const auto gate = tanh(soft_plus(x));
        return grad * stored(gate + (x * logistic(x) * (1 - (gate * gate))));
      },
      branches_differ);
}

void define_gate_gradients(Definitions& rules) {
  // For these two, x is the forward pass's output, and every step may be stored.
  rules["tanh_backward"] = define({"x", "grad_out"}, [](const auto& x, const auto& grad) {
    return grad * stored(1 - stored(x * x));
  });
  rules["sigmoid_backward"] = define({"x", "grad_out"}, [](const auto& x, const auto& grad) {
    const auto rest = stored(1 - x);
    return either(stored(grad * rest) * x, grad * stored(rest * x));
  });
  // GLU is y times the gate of x. The gradient for y has that form too, and this is the one for x.
  rules["glu"] = define(
      {"x", "y"}, [](const auto& x, const auto& y) { return y * stored(logistic(x)); },
      limit_or_nan);
  rules["glu_backward"] = define(
      {"x", "y", "grad_out"},
      [](const auto& x, const auto& y, const auto& grad) {
        const auto gate = stored(logistic(x));
        return stored(stored(stored(1 - gate) * gate) * y) * grad;
      },
      branches_differ);
  rules["silu_backward"] = define(
      {"x", "grad_out"},
      [](const auto& x, const auto& grad) {
        const auto gate = logistic(x);
        const auto rest = 1 + (x * (1 - gate));
        return either(grad * stored(gate * rest), grad * gate * rest);
      },
      branches_differ);
  rules["gelu_backward"] = define(
      {"x", "grad_out"},
      [](const auto& x, const auto& grad) {
        const auto z = x * root_of_half(x);
        const auto density = exp(-(z * z)) * (root_of_two_over_pi(x) * 0.5);
        return grad * stored(((1 + erf(z)) * 0.5) + (x * density));
      },
      branches_differ);
  rules["gelu_tanh_backward"] = define(
      {"x", "grad_out"},
      [](const auto& x, const auto& grad) {
        const auto scale = root_of_two_over_pi(x);
        const auto cubic = constant(x, 0.044715) * (x * x);
        const auto gate = tanh(scale * (x + (cubic * x)));
        const auto slope = x * 0.5 * (1 - (gate * gate)) * (scale * (1 + (3 * cubic)));
        return grad * stored(((1 + gate) * 0.5) + slope);
      },
      branches_differ);
}

}  // namespace

void define_activations(Definitions& definitions) {
  define_piecewise_linear(definitions);
  define_hard_gates(definitions);
  define_exponential_units(definitions);
  define_soft_units(definitions);
  define_gate_gradients(definitions);
}

}  // namespace samebits::pointwise
