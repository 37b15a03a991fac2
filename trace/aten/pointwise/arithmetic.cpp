// Element-wise arithmetic and activations, forward and backward.
#include "core/error.h"
#include "core/views.h"
#include "trace/aten/pointwise/bindings.h"
#include "trace/aten/pointwise/integers.h"
#include "trace/aten/pointwise/rows.h"

namespace samebits::aten::pointwise {
namespace {

// A rule's operand, and the argument that gives it.
struct Feed {
  const char* operand;
  Names arguments;
};

struct Form {
  std::string rule;
  std::vector<Feed> feeds;  // only the last ones may be missing from a call
  IntegerFunction on_integers = nullptr;
};

const Feed kSelf{"x", {"self"}};
const Feed kOther{"y", {"other", "scalar", "scalars"}};
const Feed kAlpha{"alpha", {"alpha"}};
const Feed kGrad{"grad_out", {"grad_output"}};

bool is_computed(Format format) { return std::ranges::count(kFloatFormats, format) > 0; }

Tensor cast_to(Format format, const Tensor& tensor) {
  return Tensor::of(format, tensor.shape(), tensor.values());
}

// An `out` tensor can be wider than the format that the operands promise.
Format promised_format(const Item& item, std::span<const Term> terms, Format result) {
  if (!item.binder.has("out")) return result;
  const Format common = promoted_float(terms);
  if (size_of(common) > size_of(result)) return result;
  if (size_of(common) == size_of(result) && common != result) {
    throw Unsupported("the result is computed in another format");
  }
  return common;
}

Check& check_floats(const Item& item, const Form& form, std::span<const Term> terms) {
  const Tensor& result = item.binder.result_tensor(item.result());
  const Format format = promised_format(item, terms, result.format());
  if (!is_computed(format) || !is_computed(result.format())) {
    throw Unsupported("there is no rule for " + std::string(name_of(result.format())));
  }
  // In the result's order, each piece of a channels-last call is one stretch of memory.
  const Route::View arranged = [shape = result.shape(),
                                order = memory_order(result)](const Tensor& tensor) {
    return permuted(broadcast(tensor, shape), order);
  };
  Check& check = item.binder.check(form.rule).attribute("output", std::string(name_of(format)));
  check.output("out", {.ref = item.result(), .view = arranged});
  if (format != result.format()) check.outputs["out"] = cast_to(format, check.outputs["out"]);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const auto& [tensor, ref, is_number] = terms[i];
    const char* name = form.feeds[i].operand;
    const bool gives_shape = result.rank() == 0 && check.call.inputs.empty();
    if (tensor.rank() == 0 && !gives_shape) {
      check.attribute(name, tensor.values().front());
    } else if (terms.size() == 1 && !is_float(tensor.format())) {
      check.call.inputs[name] = arranged(cast_to(format, tensor));
    } else if (ref && format == result.format()) {
      check.input(name, {.ref = *ref, .view = arranged});
    } else {
      check.call.inputs[name] = arranged(tensor);
    }
  }
  return check;
}

std::vector<Term> terms_for(const Item& item, const Form& form) {
  std::vector<Term> terms;
  for (const Feed& feed : form.feeds) {
    std::optional<Term> term = item.find(feed.arguments);
    if (!term) break;
    terms.push_back(*std::move(term));
  }
  return terms;
}

void bind_form(const Item& item, const Form& form) {
  const std::vector<Term> terms = terms_for(item, form);
  if (form.on_integers != nullptr && !is_float(item.binder.result_tensor(item.result()).format())) {
    expect_integers(item, terms, form.on_integers);
  } else {
    check_floats(item, form, terms);
  }
}

void add_form(Bindings& bindings, const std::string& name, Form form) {
  bind_items(bindings, name, [form = std::move(form)](const Item& item) { bind_form(item, form); });
}

// For an operator whose rule has its name.
void add_rule(Bindings& bindings, const std::string& name, std::vector<Feed> feeds,
              IntegerFunction on_integers = nullptr) {
  add_form(bindings, name, {name, std::move(feeds), on_integers});
}

void divide(const Item& item) {
  if (item.binder.has("rounding_mode")) throw Unsupported("the quotient is made whole");
  const std::optional<Term> divisor = item.find(kOther.arguments);
  const bool by_scalar = divisor && divisor->tensor.size() == 1;
  bind_form(item, {by_scalar ? "div_by_scalar" : "div", {kSelf, kOther}});
}

void add_sums_and_products(Bindings& bindings) {
  const IntegerFunction difference = [](const Integers& n) {
    return multiply_add(multiply_add(n[1], n[2], 0), -1, n[0]);
  };
  add_rule(bindings, "add", {kSelf, kOther, kAlpha},
           [](const Integers& n) { return multiply_add(n[1], n[2], n[0]); });
  add_rule(bindings, "sub", {kSelf, kOther, kAlpha}, difference);
  add_form(bindings, "rsub", {"sub", {{"x", {"other"}}, {"y", {"self"}}, kAlpha}, difference});
  add_rule(bindings, "mul", {kSelf, kOther},
           [](const Integers& n) { return multiply_add(n[0], n[1], 0); });
  bind_items(bindings, "div", divide);
  add_rule(bindings, "neg", {kSelf}, [](const Integers& n) { return multiply_add(n[0], -1, 0); });
  add_rule(bindings, "abs", {kSelf},
           [](const Integers& n) { return multiply_add(n[0], n[0] < 0 ? -1 : 1, 0); });
  for (const char* name : {"addcmul", "addcdiv"}) {
    add_rule(bindings, name,
             {kSelf, {"y", {"tensor1"}}, {"z", {"tensor2"}}, {"alpha", {"value", "scalars"}}});
  }
  add_rule(bindings, "lerp",
           {kSelf, {"y", {"end", "tensors1"}}, {"weight", {"weight", "weights"}}});
  add_rule(bindings, "pow", {kSelf, {"y", {"exponent"}}});
  add_form(bindings, "native_dropout_backward",
           {"masked_scale", {{"x", {"grad_output"}}, {"mask", {"mask"}}, {"scale", {"scale"}}}});
}

Form bounded_below(Names bound) {
  return {"maximum", {kSelf, {"y", std::move(bound)}}, [](const Integers& n) {
            return std::max(n[0], n[1]);
          }};
}

Form bounded_above(Names bound) {
  return {"minimum", {kSelf, {"y", std::move(bound)}}, [](const Integers& n) {
            return std::min(n[0], n[1]);
          }};
}

Form bounded(const char* low, const char* high) {
  return {"clamp", {kSelf, {"low", {low}}, {"high", {high}}}, [](const Integers& n) {
            return std::min(std::max(n[0], n[1]), n[2]);
          }};
}

void add_bounds(Bindings& bindings) {
  for (const char* name : {"maximum", "clamp_min"}) {
    add_form(bindings, name, bounded_below({"other", "min", "scalar", "scalars"}));
  }
  for (const char* name : {"minimum", "clamp_max"}) {
    add_form(bindings, name, bounded_above({"other", "max", "scalar", "scalars"}));
  }
  add_form(bindings, "hardtanh", bounded("min_val", "max_val"));
  bindings["aten::clamp"] = [](Binder& binder) {
    if (!binder.has("max")) return bind_form({binder}, bounded_below({"min"}));
    bind_form({binder}, binder.has("min") ? bounded("min", "max") : bounded_above({"max"}));
  };
}

void add_functions(Bindings& bindings) {
  for (const char* name :
       {"cos", "erf", "exp", "expm1", "hardsigmoid", "hardswish", "log", "log1p", "mish",
        "reciprocal", "relu", "rsqrt", "sigmoid", "sign", "silu", "sin", "sqrt", "tanh"}) {
    add_rule(bindings, name, {kSelf});
  }
  add_form(bindings, "sgn", {"sign", {kSelf}});
  add_form(bindings, "log_sigmoid_forward", {"log_sigmoid", {kSelf}});
  for (const char* name : {"hardsigmoid_backward", "hardswish_backward", "log_sigmoid_backward",
                           "mish_backward", "silu_backward"}) {
    add_rule(bindings, name, {kSelf, kGrad});
  }
  for (const char* name : {"sigmoid_backward", "tanh_backward"}) {
    add_rule(bindings, name, {{"x", {"output"}}, kGrad});
  }
  bindings["aten::gelu"] = [](Binder& binder) {
    const Form form{"gelu", {kSelf}};
    check_floats({binder}, form, terms_for({binder}, form))
        .attribute("approximate", binder.text("approximate"));
  };
  bindings["aten::gelu_backward"] = [](Binder& binder) {
    const bool by_tanh = binder.text("approximate") == "tanh";
    bind_form({binder}, {by_tanh ? "gelu_tanh_backward" : "gelu_backward", {kSelf, kGrad}});
  };
}

void add_functions_with_parameters(Bindings& bindings) {
  const Feed threshold{"threshold", {"threshold"}};
  const Feed slope{"slope", {"negative_slope", "weight"}};
  const Feed beta{"beta", {"beta"}};
  const Feed scale{"scale", {"scale"}};
  const Feed input_scale{"input_scale", {"input_scale"}};
  add_rule(bindings, "threshold", {kSelf, threshold, {"value", {"value"}}});
  add_rule(bindings, "threshold_backward", {kSelf, kGrad, threshold});
  add_rule(bindings, "leaky_relu", {kSelf, slope});
  add_form(bindings, "_prelu_kernel", {"leaky_relu", {kSelf, slope}});
  add_rule(bindings, "leaky_relu_backward", {kSelf, kGrad, slope});
  add_rule(bindings, "hardtanh_backward",
           {kSelf, kGrad, {"low", {"min_val"}}, {"high", {"max_val"}}});
  add_rule(bindings, "softplus", {kSelf, beta, threshold});
  add_rule(bindings, "softplus_backward", {kSelf, kGrad, beta, threshold});
  add_rule(bindings, "celu", {kSelf, kAlpha});
  add_rule(bindings, "elu", {kSelf, kAlpha, scale, input_scale});
  bindings["aten::elu_backward"] = [=](Binder& binder) {
    bind_form({binder}, {binder.flag("is_result") ? "elu_backward_from_result" : "elu_backward",
                         {{"x", {"self_or_result"}}, kGrad, kAlpha, scale, input_scale}});
  };
}

// The first half of a dimension holds the values, and the second their gates.
void add_gated_units(Bindings& bindings) {
  const auto half = [](const Binder& binder, Ref ref, std::size_t which) {
    const Tensor& whole = binder.tensor("self");
    const std::size_t dim = binder.dim("dim", whole.rank());
    const std::size_t count = whole.extent(dim) / 2;
    return Route{.ref = std::move(ref), .view = [=](const Tensor& tensor) {
                   return narrowed(tensor, dim, which * count, count);
                 }};
  };
  const auto gated = [=](Binder& binder, const char* rule) -> Check& {
    return binder.check(rule).input("x", half(binder, "self", 1));
  };
  bindings["aten::glu"] = [=](Binder& binder) {
    gated(binder, "glu").input("y", half(binder, "self", 0)).output("out", {binder.result()});
  };
  bindings["aten::glu_backward"] = [=](Binder& binder) {
    gated(binder, "glu")
        .input("y", {"grad_output"})
        .output("out", half(binder, binder.result(), 0));
    gated(binder, "glu_backward")
        .input("y", half(binder, "self", 0))
        .input("grad_out", {"grad_output"})
        .output("out", half(binder, binder.result(), 1));
  };
}

}  // namespace

void add_arithmetic(Bindings& bindings) {
  add_sums_and_products(bindings);
  add_bounds(bindings);
  add_functions(bindings);
  add_functions_with_parameters(bindings);
  add_gated_units(bindings);
}

}  // namespace samebits::aten::pointwise
