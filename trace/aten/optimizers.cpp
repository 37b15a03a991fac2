// The fused optimizers, which take lists, and the unfused steps of torch.optim, which the hook
// presents one parameter at a time (kernels/torch/hook/steps.cpp).
#include <set>

#include "core/error.h"
#include "trace/aten/bindings.h"
#include "trace/aten/expect.h"
#include "trace/aten/pointwise/exact.h"
#include "trace/aten/stretch.h"

namespace samebits::aten {
namespace {

// A tensor of the rule that a step reads and then overwrites.
void add_state(Check& check, const std::string& name, const Ref& ref) {
  const Tensor& parameter = check.call.input("p");
  const Tensor& state = check.binder->tensor(ref);
  if (state.format() != parameter.format() || state.shape() != parameter.shape()) {
    throw Unsupported("'" + ref.text() + "' differs from its parameter in format or shape");
  }
  check.input(name, {ref});
  if (name != "g") check.output(name, {ref});
}

Check& step_check(Binder& binder, const std::string& rule, const Ref& parameter, const Ref& grad) {
  Check& check = binder.check(rule).input("p", {parameter}).output("p", {parameter});
  add_state(check, "g", grad);
  for (const char* option : {"lr", "beta1", "beta2", "eps", "weight_decay", "momentum", "dampening",
                             "nesterov", "maximize", "lr_decay", "grad_scale"}) {
    if (binder.has(option)) check.attribute(option, binder.number(option));
  }
  return check;
}

void expect_unchanged(Binder& binder, const Ref& ref) {
  pointwise::ExactResult result(binder, ref);
  result.expect(result.tensor(), binder.tensor(ref));
  result.conclude();
}

// torch.optim makes SGD's buffers for the first step without filling them, and keeps them even if
// that step is skipped. The next step then follows whatever their memory held.
void expect_no_momentum(Binder& binder, const Ref& buffer) {
  const Tensor& after = binder.result_tensor(buffer);
  const auto stale = find_element(after, [](std::size_t, double value) { return value != 0; });
  if (!stale) return;
  binder.conclude(wrong_element(buffer, *stale, element_at(after, *stale), 0,
                                "the first step was skipped for an overflow, and leaves "
                                "uninitialised memory as the momentum of the next"));
}

void skipped_step(Binder& binder) {
  for_each_operand(binder.results(), [&](const Ref& ref, const Operand&) {
    const bool is_new = ref.name == "momentum_buffer_list" && binder.flag("is_first_step");
    (is_new ? expect_no_momentum : expect_unchanged)(binder, ref);
  });
}

// `bind_state` adds what is not the parameter or its gradient.
Bind fused_step(const std::string& rule, void (*bind_state)(Binder&, Check&, std::size_t)) {
  return [=](Binder& binder) {
    binder.conclude({});
    if (binder.flag("found_inf")) {
      skipped_step(binder);
      return;
    }
    std::set<const std::byte*> stepped;
    for (std::size_t i = 0; i < binder.length("self"); ++i) {
      const Ref grad("grads", i);
      const Tensor& parameter = binder.result_tensor({"self", i});
      if (parameter.size() == 0) continue;
      if (!stepped.insert(parameter.data()).second)
        throw Unsupported("a parameter is listed twice");
      bind_state(binder, step_check(binder, rule, {"self", i}, grad), i);
      if (!binder.has("grad_scale")) continue;
      binder.check("div_by_scalar")
          .input("x", {grad})
          .attribute("y", binder.number("grad_scale"))
          .output("out", {grad});
    }
  };
}

// The caller of a fused operator has counted this step already.
void fused_adam_state(Binder& binder, Check& check, std::size_t i) {
  check.attribute("step", binder.number({"state_steps", i}));
  add_state(check, "m", {"exp_avgs", i});
  add_state(check, "v", {"exp_avg_sqs", i});
  if (binder.flag("amsgrad")) add_state(check, "v_max", {"max_exp_avg_sqs", i});
}

void fused_adagrad_state(Binder& binder, Check& check, std::size_t i) {
  check.attribute("step", binder.number({"state_steps", i}));
  add_state(check, "v", {"state_sums", i});
}

void add_momentum(Check& check, const Ref& buffer, bool first_step) {
  if (!check.call.flag("momentum")) return;
  if (first_step) {
    check.output("m", {buffer});
  } else {
    add_state(check, "m", buffer);
  }
}

void fused_sgd_state(Binder& binder, Check& check, std::size_t i) {
  add_momentum(check, {"momentum_buffer_list", i}, binder.flag("is_first_step"));
}

Bind unfused_adam(const std::string& rule) {
  return [=](Binder& binder) {
    const double step = grid_of(binder.tensor("step").format()).round(binder.number("step") + 1);
    expect_number(binder, "step", step, "the step is miscounted");
    Check& check = step_check(binder, rule, "param", "grad").attribute("step", step);
    add_state(check, "m", "exp_avg");
    add_state(check, "v", "exp_avg_sq");
    if (binder.flag("amsgrad")) add_state(check, "v_max", "max_exp_avg_sq");
  };
}

void unfused_sgd(Binder& binder) {
  add_momentum(step_check(binder, "sgd", "param", "grad"), "momentum_buffer",
               !binder.has("momentum_buffer"));
}

}  // namespace

void add_optimizer_bindings(Bindings& bindings) {
  bindings["aten::_fused_adam_"] = fused_step("adam", fused_adam_state);
  bindings["aten::_fused_adamw_"] = fused_step("adamw", fused_adam_state);
  bindings["aten::_fused_adagrad_"] = fused_step("adagrad", fused_adagrad_state);
  bindings["aten::_fused_sgd_"] = fused_step("sgd", fused_sgd_state);
  bindings["torch.optim.Adam"] = unfused_adam("adam");
  bindings["torch.optim.AdamW"] = unfused_adam("adamw");
  bindings["torch.optim.SGD"] = unfused_sgd;
}

}  // namespace samebits::aten
