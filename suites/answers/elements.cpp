// Known answers: what works element by element, and reductions. Any change here changes them.
#include <cmath>

#include "suites/answers/script.h"

namespace samebits::answers {
namespace {

// No multiple of any vector's lanes.
const Shape kMatrix{7, 75};

}  // namespace

void run_arithmetic(Script& s) {
  const Arguments pair{{"self", s.reals(kMatrix)}, {"other", s.reals({75})}};
  for (const char* name : {"add.Tensor", "sub.Tensor", "rsub.Tensor"}) {
    for (const double alpha : {1.0, -0.3}) s.call(name, pair + Arguments{{"alpha", alpha}});
  }
  for (const char* name : {"mul.Tensor", "div.Tensor", "maximum", "minimum", "floor_divide",
                           "remainder.Tensor", "fmod.Tensor"})
    s.call(name, pair);
  s.call("div.Tensor_mode", pair + Arguments{{"rounding_mode", std::string("trunc")}});
  s.call("mul_.Scalar", {pair[0], {"other", 0.1}});
  s.call("reciprocal", {pair[0]});
  for (const int decimals : {-1, 2}) s.call("round.decimals", {pair[0], {"decimals", decimals}});
  for (const char* name : {"addcmul", "addcdiv"}) {
    s.call(name, {pair[0],
                  {"tensor1", s.reals(kMatrix, Data::ordinary)},
                  {"tensor2", s.fractions({7, 1})},
                  {"value", -0.01}});
  }
  s.call("lerp.Tensor", {pair[0], {"end", s.reals(kMatrix)}, {"weight", s.fractions(kMatrix)}});
  s.call("clamp", {pair[0], {"min", -0.5}, {"max", 0.0}});
  s.call("clamp_min", {pair[0], {"min", 0.0}});
  s.call("clamp_max", {pair[0], {"max", 0.0}});
  s.call("arange.start_out", {{"start", -0.3}, {"end", 9.0}, {"step", 0.07}});
  s.call("linspace.out", {{"start", -0.3}, {"end", 9.0}, {"steps", 77}});
}

void run_functions(Script& s) {
  const Named x{"self", s.reals(kMatrix)};
  const Named positive{"self", s.magnitudes(kMatrix)};
  const Named fraction{"self", s.fractions(kMatrix)};
  for (const char* name : {"exp", "exp2", "expm1", "log1p", "sin", "cos", "tan", "atan", "sinh",
                           "cosh", "asinh", "erf", "erfc"})
    s.call(name, {x});
  for (const char* name : {"sqrt", "rsqrt", "log", "log2", "log10", "acosh"})
    s.call(name, {positive});
  for (const char* name : {"asin", "acos", "atanh", "erfinv", "logit"}) s.call(name, {fraction});
  s.call("logit_backward", {{"grad_output", x.value}, fraction, {"eps", 0.2}});
  for (const char* name : {"atan2", "hypot", "logaddexp", "xlogy.Tensor"})
    s.call(name, {x, {"other", s.magnitudes(kMatrix)}});
  for (const double exponent : {0.0, 1.0, 2.0, 3.0, -1.0, 0.5, -0.5, -3.0, 1.75})
    s.call("pow.Tensor_Scalar", {x, {"exponent", exponent}});
  s.call("pow.Tensor_Tensor", {positive, {"exponent", s.reals(kMatrix, Data::ordinary)}});
}

void run_activations(Script& s) {
  const Named x{"self", s.reals(kMatrix)};
  const Named g{"grad_output", s.reals(kMatrix, Data::ordinary)};
  const auto both = [&](const std::string& name, const Arguments& options = {},
                        const Arguments& more = {}) {
    s.call(name, Arguments{x} + options);
    s.call(name + "_backward", Arguments{g, x} + options + more);
  };
  for (const char* name : {"silu", "mish", "hardsigmoid", "hardswish"}) both(name);
  for (const char* form : {"none", "tanh"}) both("gelu", {{"approximate", std::string(form)}});
  both("hardtanh", {{"min_val", -1.0}, {"max_val", 0.5}});
  both("leaky_relu", {{"negative_slope", 0.01}}, {{"self_is_result", false}});
  both("softplus", {{"beta", 1.5}, {"threshold", 20}});
  both("softshrink", {{"lambd", 0.3}});
  both("_prelu_kernel", {{"weight", s.fractions({7, 1})}});
  for (const std::string name : {"tanh", "sigmoid"})
    s.call(name + "_backward", {g, {"output", s.call(name, {x})[0]}});
  s.call("relu", {x});
  s.call("threshold", {x, {"threshold", 0.1}, {"value", -2.0}});
  s.call("threshold_backward", {g, x, {"threshold", 0}});
  s.call("hardshrink", {x, {"lambd", 0.3}});
  s.call("hardshrink_backward", {{"grad_out", g.value}, x, {"lambd", 0.3}});
  s.call("log_sigmoid_backward", {g, x, {"buffer", s.call("log_sigmoid_forward", {x})[1]}});
  s.call("celu", {x, {"alpha", 0.7}});
  const Arguments elu{{"alpha", 1.6}, {"scale", 1.05}, {"input_scale", 1}};
  const Value y = s.call("elu", Arguments{x} + elu)[0];
  for (const bool of_result : {false, true}) {
    s.call("elu_backward",
           Arguments{g} + elu +
               Arguments{{"is_result", of_result}, {"self_or_result", of_result ? y : x.value}});
  }
  const Arguments halves{{"self", s.reals({7, 150})}, {"dim", -1}};
  s.call("glu", halves);
  s.call("glu_backward", Arguments{g} + halves);
}

void run_reductions(Script& s) {
  const Named x{"self", s.reals({5, 37, 41})};
  // Along and across memory, in one block and in several.
  for (const Shape& dims : {Shape{2}, Shape{1}, Shape{0, 1}, Shape{0, 2}, Shape{1, 2}}) {
    const Arguments along{x, {"dim", ints(dims)}, {"keepdim", dims.size() == 1}};
    for (const char* name : {"sum.dim_IntList", "nansum", "mean.dim", "amax", "amin", "logsumexp"})
      s.call(name, along);
    s.call("var_mean.correction", along + Arguments{{"correction", 1}});
    s.call("linalg_vector_norm", along + Arguments{{"ord", 2}});
  }
  const Arguments rows{x, {"dim", ints({-1})}, {"keepdim", false}};
  for (const char* name : {"var.correction", "std.correction", "std_mean.correction"})
    s.call(name, rows + Arguments{{"correction", 0}});
  for (const double order : {0.0, 1.0, 1.5, HUGE_VAL})
    s.call("norm.ScalarOpt_dim", rows + Arguments{{"p", order}});
  for (const char* name : {"max", "min", "aminmax"}) s.call(name, {x});
  for (const char* name : {"cumsum", "cumprod"}) s.call(name, {x, {"dim", 1}});
  s.call("prod.dim_int", {x, {"dim", 0}, {"keepdim", false}});
  s.call("histc", {x, {"bins", 7}, {"min", -1}, {"max", 2}});
  s.call("trace", {{"self", s.reals({40, 41})}});
  for (const int dim : {1, 2}) {
    const Named g{"grad_output", s.reals({5, 37, 41}, Data::ordinary)};
    for (const std::string name : {"_softmax", "_log_softmax"}) {
      s.call(name + "_backward_data",
             {g,
              {"output", s.call(name, {x, {"dim", dim}, {"half_to_float", false}})[0]},
              {"dim", dim}});
    }
    s.call("_safe_softmax", {x, {"dim", dim}});
  }
}

void run_draws(Script& s) {
  const Shape shape{3, 7, 59};
  const Named x{"self", s.reals(shape)};
  s.call("uniform_", {x, {"from", -0.7}, {"to", 3.0}});
  for (const char* name : {"normal_", "log_normal_"})
    s.call(name, {x, {"mean", 0.5}, {"std", 0.02}});
  s.call("normal.Tensor_Tensor",
         {{"mean", s.reals(shape, Data::ordinary)}, {"std", s.fractions(shape)}});
  s.call("exponential_", {x, {"lambd", 2.5}});
  s.call("bernoulli_.float", {x, {"p", 0.3}});
  s.call("bernoulli", {{"self", s.fractions(shape)}});
  s.call("random_.from", {{"self", s.indices(shape, 1)}, {"from", -3}, {"to", 1000003}});
  s.call("random_", {{"self", s.indices(shape, 1)}});
  s.call("randperm.generator_out", {{"n", 257}});
  for (const bool replacement : {false, true}) {
    s.call("multinomial",
           {{"self", s.fractions({4, 33})}, {"num_samples", 9}, {"replacement", replacement}});
  }
  const Value mask = s.call("native_dropout", {{"input", x.value}, {"p", 0.3}, {"train", true}})[1];
  s.call("native_dropout_backward", {{"grad_output", x.value}, {"mask", mask}, {"scale", 1 / 0.7}});
}

void run_optimizers(Script& s) {
  const auto list = [&](bool positive = false) {
    return positive ? List{s.magnitudes(kMatrix), s.magnitudes({1031})}
                    : List{s.reals(kMatrix), s.reals({1031})};
  };
  const Arguments state{{"self", list()}, {"grads", list()}};
  const Value step = Operand{Tensor::of(Format::float32, {}, std::array{7.0})};
  for (const bool fancy : {false, true}) {
    const Arguments options{{"lr", 1e-3}, {"weight_decay", fancy ? 0.1 : 0.0}, {"maximize", fancy}};
    for (const char* name : {"_fused_adam_", "_fused_adamw_"}) {
      const Arguments moments{{"exp_avgs", list()},
                              {"exp_avg_sqs", list(true)},
                              {"max_exp_avg_sqs", fancy ? list(true) : List{}},
                              {"state_steps", List{step, step}}};
      s.call(name,
             state + moments + options +
                 Arguments{{"beta1", 0.9}, {"beta2", 0.999}, {"eps", 1e-8}, {"amsgrad", fancy}},
             {"grads", "exp_avgs", "exp_avg_sqs", "max_exp_avg_sqs"});
    }
    s.call("_fused_sgd_",
           state + options +
               Arguments{{"momentum_buffer_list", list()},
                         {"momentum", 0.9},
                         {"dampening", fancy ? 0.0 : 0.1},
                         {"nesterov", fancy},
                         {"is_first_step", false}},
           {"grads", "momentum_buffer_list"});
  }
}

}  // namespace samebits::answers
