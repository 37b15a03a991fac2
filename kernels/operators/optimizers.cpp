// The fused optimizers. SGD makes the very calls of torch.optim's loop, and that loop's Adam is
// sent here (kernels/torch/startup/portable.py), so every path has the same bits.
#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

// Item i of a list that goes with the parameters.
const Array& companion(const Context& c, std::string_view list, std::size_t i) {
  const std::span<const Array> items = c.arrays(list);
  const Array& parameter = c.arrays("self")[i];
  require(i < items.size() && items[i].shape == parameter.shape &&
              items[i].storage == parameter.storage,
          "each item of '{}' must have the size and dtype of its parameter", list);
  return items[i];
}

// Calls step(i, gradient) for each parameter, unless the gradients overflowed.
template <class Step>
void for_each_parameter(Context& c, Step step) {
  if (c.real_or("found_inf", 0) != 0) return;
  for (std::size_t i = 0; i < c.arrays("self").size(); ++i) {
    require(is_floating(c.arrays("self")[i].storage), "parameters must be floating point");
    c.compute_in(c.arrays("self")[i].storage);
    const Array& g = companion(c, "grads", i);
    if (c.has("grad_scale")) map_to(c, g, Formula::divide, {g, c.real("grad_scale")});
    step(i, c.flag("maximize") ? map(c, Formula::multiply, {g, -1.0}) : g);
  }
}

Kernel adam(std::string_view name, bool decoupled) {
  const auto run = [=](Context& c) {
    portable::AdamSettings settings{.lr = c.real("lr"),
                                    .beta1 = c.real("beta1"),
                                    .beta2 = c.real("beta2"),
                                    .eps = c.real("eps"),
                                    .weight_decay = c.real("weight_decay"),
                                    .decoupled = decoupled,
                                    .amsgrad = c.flag("amsgrad")};
    const std::span<const Array> steps = c.arrays("state_steps");
    for_each_parameter(c, [&](std::size_t i, const Array& g) {
      require(i < steps.size() && size_of(steps[i]) == 1, "each parameter needs a step");
      settings.step = static_cast<std::int64_t>(c.read_reals(steps[i]).front());
      portable::Adam task{.scalars = scalars_for(settings)};
      const std::array arrays{&c.arrays("self")[i], &g, &companion(c, "exp_avgs", i),
                              &companion(c, "exp_avg_sqs", i),
                              settings.amsgrad ? &companion(c, "max_exp_avg_sqs", i) : nullptr};
      const std::array views{&task.out, &task.g, &task.m, &task.v, &task.v_max};
      const std::size_t count = arrays.size() - (settings.amsgrad ? 0 : 1);
      align({arrays.data(), count}, {views.data(), count});
      c.device().run(task);
    });
  };
  return {name, Typing::uniform, run};
}

void sgd(Context& c) {
  const double lr = c.real("lr");
  const double momentum = c.real("momentum");
  const double decay = c.real("weight_decay");
  for_each_parameter(c, [&](std::size_t i, Array g) {
    const Array& p = c.arrays("self")[i];
    if (decay != 0) g = map(c, Formula::add, {g, p, decay});
    if (momentum != 0) {
      const Array& buffer = companion(c, "momentum_buffer_list", i);
      if (c.flag("is_first_step")) {
        map_to(c, buffer, Formula::copy, {g});
      } else {
        map_to(c, buffer, Formula::blend, {buffer, momentum, g, 1 - c.real("dampening")});
      }
      g = c.flag("nesterov") ? map(c, Formula::add, {g, buffer, momentum}) : buffer;
    }
    map_to(c, p, Formula::add, {p, g, -lr});
  });
}

}  // namespace

Kernels optimizer_kernels() {
  return {adam("_fused_adam_", false),
          adam("_fused_adamw_", true),
          {"_fused_sgd_", Typing::uniform, sgd}};
}

}  // namespace samebits::operators
