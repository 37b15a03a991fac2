// Softmax and the losses, forward and backward.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/layers.h"

namespace samebits::aten {
namespace {

Check& softmax_check(Binder& binder, const std::string& rule, const char* input) {
  const LaneView lanes(binder.tensor(input), binder.integers("dim"));
  Check& check = lane_check(binder, rule, lanes.rows(input), lanes.rows(binder.result()));
  return check.optional_input("grad_out", lanes.rows("grad_output"));
}

// PyTorch numbers them.
std::string reduction_of(const Binder& binder) {
  constexpr std::array kNames{"none", "mean", "sum"};
  const auto number = static_cast<std::size_t>(binder.integer("reduction"));
  if (number >= kNames.size()) throw Unsupported("the reduction is unknown");
  return kNames.at(number);
}

Tensor classes_last(const Tensor& tensor) {
  std::vector<std::size_t> order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return permuted(tensor, order);
}

// The shape of the labels, which for one row may be given with a dimension or without.
Shape label_shape(const Binder& binder) {
  Shape shape = classes_last(binder.tensor("self")).shape();
  shape.pop_back();
  return shape;
}

Check& nll_check(Binder& binder, const char* rule) {
  Check& check = binder.check(rule).attribute("output", float_name(binder.tensor("self")));
  check.input("x", {.ref = "self", .view = classes_last});
  check.input("labels", {"target", label_shape(binder)});
  check.optional_input("weight", {"weight", Shape{check.call.input("x").shape().back()}});
  return check.attribute("ignore", binder.number("ignore_index"))
      .attribute("reduction", reduction_of(binder));
}

void bind_nll_forward(Binder& binder) {
  Check& check = nll_check(binder, "nll_loss").output("out", {binder.result()});
  if (reduction_of(binder) == "none") return;
  check.attribute("with_total", 1.0).output("total_weight", {binder.result(1)});
}

void bind_nll_backward(Binder& binder) {
  Check& check = nll_check(binder, "nll_loss_backward");
  check.input("grad_out",
              {"grad_output", reduction_of(binder) == "none" ? label_shape(binder) : Shape()});
  check.input("total_weight", {"total_weight", Shape()});
  check.output("out", {.ref = binder.result(), .view = classes_last});
}

Shape common_shape(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(),
                 [](std::int64_t x, std::int64_t y) { return x == 1 ? y : x; });
  return a;
}

// Forward or backward. Only the binary cross-entropies have weights.
Check& termwise_check(Binder& binder, const std::string& rule) {
  const Tensor& out = binder.result_tensor(binder.result());
  const bool backward = binder.has("grad_output");
  Check& check = binder.check(backward ? rule + "_backward" : rule);
  check.attribute("output", float_name(out)).output("out", {binder.result()});
  const Shape shape = common_shape(binder.tensor("self").shape(), binder.tensor("target").shape());
  for (const auto& [name, argument] : {std::pair{"x", "self"},
                                       {"target", "target"},
                                       {"weight", "weight"},
                                       {"positive_weight", "pos_weight"},
                                       {"grad_out", "grad_output"}}) {
    if (!binder.has(argument)) continue;
    // Operators differ on the format in which they combine unlike ones.
    if (binder.tensor(argument).format() != out.format() &&
        (rule != "distance_loss" ||
         size_of(binder.tensor(argument).format()) >= size_of(out.format()))) {
      throw Unsupported("the arguments have different formats");
    }
    check.input(name,
                {.ref = argument, .view = [=](const Tensor& t) { return broadcast(t, shape); }});
  }
  if (backward && reduction_of(binder) == "mean") {
    check.attribute("count", static_cast<double>(binder.tensor("self").size()));
  }
  return check.attribute("reduction", reduction_of(binder));
}

void bind_squared_error(Binder& binder) {
  termwise_check(binder, "distance_loss").attribute("divisor", 0.5);
}

// Smooth L1 is Huber's loss over its bend.
void bind_bent_loss(Binder& binder) {
  const double bend = binder.number(binder.has("beta") ? "beta" : "delta");
  if (!(bend > 0) || std::isinf(bend)) throw Unsupported("the loss has no bend");
  termwise_check(binder, "distance_loss")
      .attribute("bend", bend)
      .attribute("divisor", binder.has("beta") ? bend : 1.0);
}

}  // namespace

void add_loss_bindings(Bindings& bindings) {
  bindings["aten::_softmax"] = [](Binder& binder) { softmax_check(binder, "softmax", "self"); };
  bindings["aten::_log_softmax"] = [](Binder& binder) {
    softmax_check(binder, "log_softmax", "self").attribute("shift_invariant", 1.0);
  };
  for (const std::string rule : {"softmax_backward", "log_softmax_backward"}) {
    bindings["aten::_" + rule + "_data"] = [=](Binder& binder) {
      softmax_check(binder, rule, "output");
    };
  }
  bindings["aten::_safe_softmax"] = [](Binder& binder) {
    softmax_check(binder, "softmax", "self").attribute("safe", 1.0);
  };
  bindings["aten::nll_loss_forward"] = bindings["aten::nll_loss2d_forward"] = bind_nll_forward;
  bindings["aten::nll_loss_backward"] = bindings["aten::nll_loss2d_backward"] = bind_nll_backward;
  bindings["aten::mse_loss"] = bindings["aten::mse_loss_backward"] = bind_squared_error;
  bindings["aten::smooth_l1_loss"] = bindings["aten::smooth_l1_loss_backward"] =
      bindings["aten::huber_loss"] = bindings["aten::huber_loss_backward"] = bind_bent_loss;
  bindings["aten::binary_cross_entropy"] = bindings["aten::binary_cross_entropy_backward"] =
      [](Binder& binder) { termwise_check(binder, "probability_loss"); };
  bindings["aten::binary_cross_entropy_with_logits"] = [](Binder& binder) {
    termwise_check(binder, "logit_loss");
  };
}

}  // namespace samebits::aten
