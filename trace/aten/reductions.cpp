// Sums, means, variances and norms over any dimensions.
#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/layers.h"

namespace samebits::aten {
namespace {

// Where the result's format cannot hold the input, kernels differ on whether it is rounded first.
void require_lossless(const Tensor& input, const Tensor& out) {
  if (input.format() != out.format() && size_of(out.format()) <= size_of(input.format())) {
    throw Unsupported("the result has a narrower format than the input");
  }
}

Check& reduction_check(Binder& binder, std::string rule) {
  const LaneView lanes(binder.tensor("self"), binder.integers("dim"));
  require_lossless(binder.tensor("self"), binder.result_tensor(binder.result()));
  return lane_check(binder, std::move(rule), lanes.rows("self"), lanes.each(binder.result()));
}

// The input is converted to the result's format first, as PyTorch documents.
Bind summation(bool running) {
  return [=](Binder& binder) {
    const LaneView lanes(binder.tensor("self"), binder.integers("dim"));
    const Ref out = binder.result();
    if (!is_float(binder.result_tensor(out).format())) {
      conclude_integer_sums(binder, lanes, running);
      return;
    }
    lane_check(binder, running ? "cumsum" : "sum", lanes.rows("self"),
               running ? lanes.rows(out) : lanes.each(out));
  };
}

void bind_nansum(Binder& binder) {
  summation(false)(binder);
  for (Check& check : binder.checks) {
    Tensor& x = check.call.inputs.at("x");
    std::vector<double> values = x.values();
    std::ranges::replace_if(values, [](double value) { return std::isnan(value); }, 0);
    x = Tensor::of(x.format(), x.shape(), values);
  }
}

Bind spread_of_lanes(const char* rule, bool with_mean) {
  return [=](Binder& binder) {
    Check& check = reduction_check(binder, rule);
    check.attribute("correction", binder.number("correction", binder.number("unbiased", 1)));
    if (!with_mean) return;
    check.attribute("with_mean", 1.0);
    check.output("mean", {binder.result(1), check.outputs.at("out").shape()});
  };
}

void bind_logsumexp(Binder& binder) {
  if (binder.tensor("self").format() != binder.result_tensor(binder.result()).format()) {
    throw Unsupported("the result has another format than the input");
  }
  reduction_check(binder, "logsumexp");
}

void bind_norm_of(Binder& binder, const Ref& input, const Ref& out, double order) {
  const LaneView lanes(binder.tensor(input), binder.integers("dim"));
  require_lossless(binder.tensor(input), binder.result_tensor(out));
  if (std::isinf(order)) {
    conclude_infinity_norm(binder, lanes.rows(input), lanes.each(out), order > 0);
  } else if (order == 1 || order == 2) {
    lane_check(binder, order == 1 ? "norm1" : "norm", lanes.rows(input), lanes.each(out));
  } else {
    throw Unsupported("the norm's order is not 1, 2 or infinite");
  }
}

void bind_vector_norm(Binder& binder) {
  bind_norm_of(binder, "self", binder.result(), binder.number("ord", binder.number("p", 2)));
}

void bind_foreach_norm(Binder& binder) {
  for (std::size_t i = 0; i < binder.length("self"); ++i) {
    bind_norm_of(binder, {"self", i}, {binder.result().name, i}, binder.number("ord", 2));
  }
}

}  // namespace

LaneView::LaneView(const Tensor& tensor, const Shape& dims) {
  const auto rank = static_cast<std::int64_t>(tensor.rank());
  std::vector<std::size_t> along;
  for (std::size_t dim = 0; dim < tensor.rank(); ++dim) {
    const auto is_this = [&](std::int64_t given) {
      return static_cast<std::size_t>((given + rank) % rank) == dim;
    };
    const bool reduced = dims.empty() || std::ranges::any_of(dims, is_this);
    (reduced ? along : order_).push_back(dim);
    (reduced ? length_ : lanes_) *= tensor.shape()[dim];
  }
  // In the order of memory, a lane seldom needs a copy, and a probe's block edges are the kernel's.
  std::ranges::stable_sort(along, std::greater(),
                           [&](std::size_t dim) { return tensor.strides()[dim]; });
  order_.insert(order_.end(), along.begin(), along.end());
}

Route LaneView::rows(Ref ref) const {
  return {std::move(ref), Shape{lanes_, length_},
          [order = order_](const Tensor& tensor) { return permuted(tensor, order); }};
}

std::string float_name(const Tensor& tensor) {
  std::string name(name_of(tensor.format()));
  if (std::ranges::count(kFloatFormats, tensor.format()) == 0) {
    throw Unsupported("the rule does not cover " + name);
  }
  return name;
}

Check& lane_check(Binder& binder, std::string rule, const Route& input, const Route& out) {
  const Tensor& result = binder.result_tensor(out.ref);
  Check& check = binder.check(std::move(rule)).attribute("output", float_name(result));
  check.attribute("dim", 1.0).output("out", out);
  const Tensor& given = binder.tensor(input.ref);
  if (std::ranges::count(kFloatFormats, given.format()) > 0) return check.input("x", input);
  // Integers cannot hold a probe's values, so they get no route.
  const Tensor x = input.followed(given);
  check.call.inputs.emplace("x", Tensor::of(result.format(), x.shape(), x.values()));
  return check;
}

void add_reduction_bindings(Bindings& bindings) {
  bindings["aten::sum"] = summation(false);
  bindings["aten::cumsum"] = summation(true);
  bindings["aten::nansum"] = bind_nansum;
  bindings["aten::mean"] = [](Binder& binder) { reduction_check(binder, "mean"); };
  bindings["aten::var"] = spread_of_lanes("var", false);
  bindings["aten::std"] = spread_of_lanes("std", false);
  bindings["aten::var_mean"] = spread_of_lanes("var", true);
  bindings["aten::std_mean"] = spread_of_lanes("std", true);
  bindings["aten::logsumexp"] = bind_logsumexp;
  bindings["aten::norm"] = bindings["aten::linalg_vector_norm"] = bind_vector_norm;
  bindings["aten::_foreach_norm"] = bind_foreach_norm;
}

}  // namespace samebits::aten
