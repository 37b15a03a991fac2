// Arithmetic, functions and activations: one formula (kernels/portable/formulas.inc) each.
#include <algorithm>
#include <numbers>
#include <variant>

#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

// An argument by its name, or a constant.
using Source = std::variant<const char*, double>;

template <class... Sources>
Kernel applying(std::string_view name, Typing typing, Formula formula, Sources... sources) {
  const auto run = [formula, sources...](Context& c) {
    const auto input = [&](Source source) {
      return source.index() == 0 ? c.input(std::get<0>(source)) : Input(std::get<1>(source));
    };
    give_map(c, formula, {input(sources)...});
  };
  return {name, typing, run};
}

template <class... Sources>
Kernel arithmetic(std::string_view name, Formula formula, Sources... sources) {
  return applying(name, Typing::promoted, formula, sources...);
}

template <class... Sources>
Kernel function(std::string_view name, Formula formula, Sources... sources) {
  return applying(name, Typing::floating, formula, sources...);
}

void divide(Context& c) {
  const bool rounds = c.has("rounding_mode");
  if (!settle_format(c, rounds ? Typing::promoted : Typing::floating))
    return c.leave_to_library(Reply::Outcome::exact);
  const std::string_view mode = c.text("rounding_mode");
  require(!rounds || mode == "floor" || mode == "trunc",
          "'rounding_mode' must be None, 'trunc' or 'floor'");
  const Formula rounded = mode == "floor" ? Formula::floored_quotient : Formula::truncated_quotient;
  give_map(c, rounds ? rounded : Formula::divide, {c.input("self"), c.input("other")});
}

// The exponents that need no logarithm also serve float64.
void power(Context& c) {
  const Input x = c.input("self");
  const Input y = c.input("exponent");
  const auto is = [&](double exponent) { return !is_present(y.array) && y.number == exponent; };
  if (is(0)) return give_map(c, Formula::choose_at_most, {x, 0.0, 1.0, 1.0});
  if (is(1)) return give_map(c, Formula::copy, {x});
  if (is(2)) return give_map(c, Formula::multiply, {x, x});
  if (is(3)) return give_map(c, Formula::multiply_three, {x, x, x});
  if (is(-1)) return give_map(c, Formula::divide, {1.0, x});
  if (is(0.5)) return give_map(c, Formula::square_root, {x});
  if (is(-0.5)) return give_map(c, Formula::reciprocal_root, {x, 0.0});
  give_map(c, Formula::pow, {x, y});
}

void clamp(Context& c) {
  require(c.has("min") || c.has("max"), "at least one of 'min' and 'max' must not be None");
  give_map(c, Formula::clamp,
           {c.input("self"), c.input_or("min", -kInfinity), c.input_or("max", kInfinity)});
}

// Without an eps, what lies outside [0, 1] gives NaN.
void logit(Context& c) {
  const double eps = c.real_or("eps", -1);
  const Array& x = c.array("self");
  if (!c.has("grad_output"))
    return give_map(c, Formula::logit,
                    {x, eps < 0 ? -kInfinity : eps, eps < 0 ? kInfinity : 1 - eps});
  const double low = std::max(eps, 0.0);
  give_map(c, Formula::logit_backward,
           {c.array("grad_output"), x, low, 1 - low, eps < 0 ? portable::scalar::kNan : 0.0});
}

void round_to_decimals(Context& c) {
  const Index decimals = std::clamp<Index>(c.integer("decimals"), -400, 400);
  double unit = 1;
  for (Index i = 0; i < std::abs(decimals); ++i) unit *= 10;
  give_map(c, Formula::round_to,
           {c.array("self"), decimals < 0 ? 1 : unit, decimals < 0 ? unit : 1});
}

bool uses_tanh(const Context& c) {
  const std::string_view form = c.text("approximate");
  require(form == "none" || form == "tanh", "'approximate' must be 'none' or 'tanh'");
  return form == "tanh";
}

void elu_backward(Context& c) {
  give_map(c, c.flag("is_result") ? Formula::elu_result_backward : Formula::elu_backward,
           {c.input("grad_output"), c.input("self_or_result"), c.input("alpha"), c.input("scale"),
            c.input("input_scale")});
}

void leaky_relu_backward(Context& c) {
  require(!c.flag("self_is_result") || c.real("negative_slope") >= 0,
          "in place, a negative slope has no gradient");
  give_map(c, Formula::leak, {c.input("grad_output"), c.input("self"), c.input("negative_slope")});
}

void prelu_backward(Context& c) {
  const Array& g = c.array("grad_output");
  const Array& x = c.array("self");
  c.give(map(c, Formula::leak, {g, x, c.array("weight")}));
  c.give(map(c, Formula::choose_at_most, {x, 0.0, map(c, Formula::multiply, {x, g}), 0.0}));
}

Array half_of(const Context& c, const Array& x, Index which) {
  require(rank_of(x) > 0, "glu needs a tensor with dimensions");
  const int dim = dimension_in(c.integer("dim"), rank_of(x));
  require(x.shape[dim] % 2 == 0, "glu needs an even size, but dimension {} has {}", dim,
          x.shape[dim]);
  return narrowed(x, dim, which * x.shape[dim] / 2, x.shape[dim] / 2);
}

void glu_backward(Context& c) {
  const Array& g = c.array("grad_output");
  const Array& x = c.array("self");
  const Array out = c.allocate(x.shape);
  map_to(c, half_of(c, out, 0), Formula::gated, {g, half_of(c, x, 1)});
  map_to(c, half_of(c, out, 1), Formula::gate_backward, {g, half_of(c, x, 0), half_of(c, x, 1)});
  c.give(out);
}

}  // namespace

Kernels elementwise_kernels() {
  using enum Formula;
  constexpr const char* kX = "self";
  constexpr const char* kG = "grad_output";
  return {
      arithmetic("add", add, kX, "other", "alpha"),
      {"sub", Typing::promoted,
       [](Context& c) { give_map(c, add, {c.input("self"), c.input("other"), -c.real("alpha")}); }},
      {"rsub", Typing::promoted,
       [](Context& c) { give_map(c, add, {c.input("other"), c.input("self"), -c.real("alpha")}); }},
      arithmetic("mul", multiply, kX, "other"),
      {"div", Typing::own, operators::divide},
      arithmetic("floor_divide", floored_quotient, kX, "other"),
      arithmetic("remainder", floored_remainder, kX, "other"),
      arithmetic("fmod", truncated_remainder, kX, "other"),
      function("reciprocal", Formula::divide, 1.0, kX),
      arithmetic("addcmul", add_product, kX, "tensor1", "tensor2", "value"),
      arithmetic("addcdiv", add_quotient, kX, "tensor1", "tensor2", "value"),
      arithmetic("lerp", lerp, kX, "end", "weight"),
      {"pow", Typing::promoted, power},
      arithmetic("maximum", larger, kX, "other"),
      arithmetic("minimum", smaller, kX, "other"),
      {"clamp", Typing::promoted, operators::clamp},
      {"clamp_min", Typing::promoted, operators::clamp},
      {"clamp_max", Typing::promoted, operators::clamp},

      function("sqrt", square_root, kX),
      function("rsqrt", reciprocal_root, kX, 0.0),
      function("exp", exp, kX),
      function("exp2", exp2, kX),
      function("expm1", expm1, kX),
      function("log", scaled_log, kX, 1.0),
      function("log2", scaled_log, kX, std::numbers::log2e),
      function("log10", scaled_log, kX, std::numbers::log10e),
      function("log1p", log1p, kX),
      function("xlogy", xlogy, kX, "other"),
      function("sin", sin, kX),
      function("cos", cos, kX),
      function("tan", tan, kX),
      function("asin", asin, kX),
      function("acos", acos, kX),
      function("atan", atan2, kX, 1.0),
      function("atan2", atan2, kX, "other"),
      function("sinh", sinh, kX),
      function("cosh", cosh, kX),
      function("asinh", asinh, kX),
      function("acosh", acosh, kX),
      function("atanh", atanh, kX),
      function("hypot", hypot, kX, "other"),
      {"round", Typing::uniform, round_to_decimals},
      function("logaddexp", logaddexp, kX, "other"),
      {"logit", Typing::floating, operators::logit},
      {"logit_backward", Typing::floating, operators::logit},
      function("erf", erf, kX),
      function("erfc", erfc, kX),
      function("erfinv", erfinv, kX),

      arithmetic("relu", choose_at_most, kX, 0.0, 0.0, kX),
      arithmetic("threshold", choose_at_most, kX, "threshold", "value", kX),
      arithmetic("threshold_backward", choose_at_most, kX, "threshold", 0.0, kG),
      applying("hardtanh", Typing::uniform, Formula::clamp, kX, "min_val", "max_val"),
      function("hardtanh_backward", keep_between, kG, kX, "min_val", "max_val"),
      function("leaky_relu", leak, kX, kX, "negative_slope"),
      {"leaky_relu_backward", Typing::floating, leaky_relu_backward},
      function("_prelu_kernel", leak, kX, kX, "weight"),
      {"_prelu_kernel_backward", Typing::floating, prelu_backward},
      function("hardshrink", shrink, kX, kX, "lambd", 0.0),
      function("hardshrink_backward", shrink, "grad_out", kX, "lambd", 0.0),
      function("softshrink", shrink, kX, kX, "lambd", "lambd"),
      function("softshrink_backward", shrink, kG, kX, "lambd", 0.0),
      function("tanh", tanh, kX),
      function("tanh_backward", tanh_backward, kG, "output"),
      function("sigmoid", sigmoid, kX),
      function("sigmoid_backward", sigmoid_backward, kG, "output"),
      function("silu", gated, kX, kX),
      function("silu_backward", silu_backward, kG, kX),
      {"gelu", Typing::floating,
       [](Context& c) { give_map(c, uses_tanh(c) ? gelu_tanh : gelu, {c.array("self")}); }},
      {"gelu_backward", Typing::floating,
       [](Context& c) {
         give_map(c, uses_tanh(c) ? gelu_tanh_backward : gelu_backward,
                  {c.array("grad_output"), c.array("self")});
       }},
      function("elu", elu, kX, "alpha", "scale", "input_scale"),
      {"celu", Typing::floating,
       [](Context& c) {
         require(c.real("alpha") != 0, "alpha cannot be 0 for CELU");
         give_map(c, elu, {c.array("self"), c.real("alpha"), 1.0, 1 / c.real("alpha")});
       }},
      {"elu_backward", Typing::floating, operators::elu_backward},
      function("softplus", softplus, kX, "beta", "threshold"),
      function("softplus_backward", softplus_backward, kG, kX, "beta", "threshold"),
      {"log_sigmoid_forward", Typing::floating,
       [](Context& c) {
         const Array out = c.allocate(c.array("self").shape);  // contiguous, as in PyTorch
         map_to(c, out, log_sigmoid, {c.array("self")});
         c.give(out);
         c.give(c.allocate(dims_of({0})));
       }},
      function("log_sigmoid_backward", log_sigmoid_backward, kG, kX),
      function("mish", mish, kX),
      function("mish_backward", mish_backward, kG, kX),
      function("hardsigmoid", hardsigmoid, kX),
      function("hardsigmoid_backward", hardsigmoid_backward, kG, kX),
      function("hardswish", hardswish, kX),
      function("hardswish_backward", hardswish_backward, kG, kX),
      {"glu", Typing::floating,
       [](Context& c) {
         c.give(map(c, gated, {half_of(c, c.array("self"), 0), half_of(c, c.array("self"), 1)}));
       }},
      {"glu_backward", Typing::floating, glu_backward},
  };
}

}  // namespace samebits::operators
