// Layer, RMS, batch and group norm, forward and backward. Instance norm arrives as a batch norm.
#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/layers.h"

namespace samebits::aten {
namespace {

// How a rule sees an operator's tensors: as rows, to which statistics and parameters broadcast.
struct Arrangement {
  Shape data;
  std::size_t dim;  // where a row's own dimensions begin
  Shape statistics;
  Shape parameters;
  Route::View data_view;
  Route::View statistics_view;

  [[nodiscard]] Route of_data(Ref ref) const { return {std::move(ref), data, data_view}; }
  [[nodiscard]] Route of_statistic(Ref ref) const {
    return {std::move(ref), statistics, statistics_view};
  }
  [[nodiscard]] Route of_parameter(Ref ref) const { return {std::move(ref), parameters}; }
  [[nodiscard]] Route of_each_row(Ref ref) const {
    return {std::move(ref), Shape(data.begin(), data.begin() + static_cast<std::ptrdiff_t>(dim))};
  }
};

// A row holds what shares its statistics, or else what shares its parameters.
struct Arrangements {
  Arrangement by_statistics;
  Arrangement by_parameters;
};

std::int64_t extents_between(const Tensor& tensor, std::size_t first, std::size_t last) {
  std::int64_t count = 1;
  for (std::size_t dim = first; dim < last; ++dim) count *= tensor.shape()[dim];
  return count;
}

Tensor first_two_swapped(const Tensor& tensor) { return tensor.transposed(); }

Arrangements layer_arrangements(const Binder& binder) {
  const Tensor& x = binder.tensor("input");
  const std::size_t leading = x.rank() - binder.length("normalized_shape");
  const std::int64_t rows = extents_between(x, 0, leading);
  const std::int64_t width = extents_between(x, leading, x.rank());
  std::vector<std::size_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::rotate(order, order.begin() + static_cast<std::ptrdiff_t>(leading));
  return {{{rows, width}, 1, {rows, 1}, {width}},
          {{width, rows}, 1, {rows}, {}, [=](const Tensor& t) { return permuted(t, order); }}};
}

Arrangements batch_arrangements(const Binder& binder) {
  const Tensor& x = binder.tensor("input");
  if (x.rank() < 2) throw Unsupported("the input has no channels");
  const Shape each{x.shape()[1], 1, 1};
  const Shape data{x.shape()[1], x.shape()[0], extents_between(x, 2, x.rank())};
  const Arrangement by_channels{data, 1, each, each, first_two_swapped};
  return {by_channels, by_channels};
}

Arrangements group_arrangements(const Binder& binder) {
  const std::int64_t images = binder.integer("N");
  const std::int64_t groups = binder.integer("group");
  const std::int64_t channels = binder.integer("C") / groups;
  const std::int64_t pixels = binder.integer("HxW");
  const Tensor& x = binder.tensor("input");
  if (x.rank() < 2 || x.shape()[0] != images || x.shape()[1] != groups * channels) {
    throw Unsupported("the input's shape is not the one that the call states");
  }
  const auto by_groups = [=](const Tensor& t) {
    return reshaped(t, {images, groups}).transposed();
  };
  return {{{images, groups, channels, pixels}, 2, {images, groups, 1, 1}, {groups, channels, 1}},
          {{groups, channels, images, pixels},
           2,
           {groups, 1, images, 1},
           {},
           first_two_swapped,
           by_groups}};
}

// Operators differ in what they call the same thing. The last name, if the call has none of them.
const char* spelled(const Binder& binder, std::initializer_list<const char*> names) {
  return *std::find_if(names.begin(), names.end() - 1,
                       [&](const char* name) { return binder.has(name); });
}

Check& rows_check(Binder& binder, const char* rule, const Arrangement& rows,
                  const char* output_name, const Route& output) {
  float_name(binder.tensor("input"));
  Check& check = binder.check(rule).attribute("dim", static_cast<double>(rows.dim));
  check.attribute("output", float_name(binder.result_tensor(output.ref)));
  return check.input("x", rows.of_data("input")).output(output_name, output);
}

Check& forward_check(Binder& binder, const Arrangement& rows, const Ref& out) {
  Check& check = rows_check(binder, "normalisation", rows, "out", rows.of_data(out));
  check.optional_input("gain", rows.of_parameter("weight"));
  check.optional_input("shift", rows.of_parameter("bias"));
  const double eps = binder.number(spelled(binder, {"epsilon", "eps"}), 0);
  if (eps < 0) throw Unsupported("eps is negative");
  return check.attribute("eps", eps);
}

// Empty rows have none worth the name.
void add_statistics(Check& check, const Arrangement& rows, const std::optional<Ref>& mean,
                    const Ref& rstd) {
  if (element_count(rows.data) == 0) return;
  check.attribute("statistics", float_name(check.binder->result_tensor(rstd)));
  check.output("rstd", rows.of_each_row(rstd));
  if (!mean) return;
  check.output("mean", rows.of_each_row(*mean));
  check.call.inputs.emplace("reported_mean", reshaped(check.outputs.at("mean"), rows.statistics));
}

Bind forward_with_statistics(Arrangements (*arrange)(const Binder&)) {
  return [=](Binder& binder) {
    const Arrangement rows = arrange(binder).by_statistics;
    add_statistics(forward_check(binder, rows, binder.result()), rows, binder.result(1),
                   binder.result(2));
  };
}

Bind rms_forward(bool saves_rstd) {
  return [=](Binder& binder) {
    const Arrangement rows = layer_arrangements(binder).by_statistics;
    Check& check = forward_check(binder, rows, binder.result()).attribute("uncentred", 1.0);
    if (saves_rstd) add_statistics(check, rows, std::nullopt, binder.result(1));
    if (binder.has("eps")) return;
    // The default is the input format's step at 1, or in later versions the working format's.
    const Format format = binder.tensor("input").format();
    check.attribute("other_eps", grid_of(format).ulp(1));
    check.attribute("eps", (is_16_bit(format) ? kFloat32 : grid_of(format)).ulp(1));
  };
}

bool has_16_bit_parameters(const Binder& binder) {
  return is_16_bit(binder.tensor(spelled(binder, {"weight", "running_mean", "input"})).format());
}

void add_running_statistics(Check& check, const Arrangement& rows) {
  check.input("mean", rows.of_statistic("running_mean"));
  check.input("variance", rows.of_statistic("running_var"));
}

// `trains` holds for an operator without the argument `training`.
Bind batch_forward(bool trains) {
  return [=](Binder& binder) {
    const Arrangement rows = batch_arrangements(binder).by_statistics;
    // Some out= forms write the running statistics too, so their results go by name.
    const bool named = binder.has("save_invstd");
    Check& check = forward_check(binder, rows, named ? "out" : binder.result());
    check.attribute("stepwise", has_16_bit_parameters(binder) ? 1.0 : 0.0);
    if (binder.number("training", trains ? 1 : 0) == 0) {
      add_running_statistics(check, rows);
      return;
    }
    add_statistics(check, rows, named ? "save_mean" : binder.result(1),
                   named ? "save_invstd" : binder.result(2));
    check.attribute("momentum",
                    binder.number(spelled(binder, {"exponential_average_factor", "momentum"})));
    for (const auto& [name, argument] :
         {std::pair{"running_mean", "running_mean"}, {"running_variance", "running_var"}}) {
      if (!binder.has(argument) || element_count(rows.data) == 0) continue;
      check.input(name, rows.of_statistic(argument)).output(name, rows.of_each_row(argument));
    }
  };
}

using AddGiven = std::function<void(Check&, const Arrangement&)>;

// Results that the mask leaves out are absent, or hold anything.
void bind_gradients(Binder& binder, const Arrangements& arrangements, const AddGiven& add_given,
                    const char* sum_rule = "sum") {
  const auto wanted = [&](std::size_t n) {
    return (!binder.has("output_mask") || binder.flag({"output_mask", n})) &&
           binder.has_result(binder.result(n));
  };
  const char* grad = spelled(binder, {"grad_output", "grad_out"});
  if (wanted(0)) {
    const Arrangement& rows = arrangements.by_statistics;
    Check& check = rows_check(binder, "normalisation_input_gradient", rows, "grad_x",
                              rows.of_data(binder.result(0)));
    check.input("grad_out", rows.of_data(grad)).optional_input("gain", rows.of_parameter("weight"));
    add_given(check, rows);
  }
  const Arrangement& rows = arrangements.by_parameters;
  if (wanted(1)) {
    Check& check = rows_check(binder, "normalisation_gain_gradient", rows, "grad_gain",
                              rows.of_each_row(binder.result(1)));
    add_given(check.input("grad_out", rows.of_data(grad)), rows);
  }
  if (wanted(2)) {
    const auto count = static_cast<std::int64_t>(binder.result_tensor(binder.result(2)).size());
    const auto terms =
        static_cast<std::int64_t>(element_count(rows.data)) / std::max<std::int64_t>(count, 1);
    lane_check(binder, sum_rule, {grad, Shape{count, terms}, rows.data_view},
               {binder.result(2), Shape{count}})
        .attribute("adds_partial_sums", 1.0);  // one for each thread
  }
}

Bind backward_with_statistics(Arrangements (*arrange)(const Binder&)) {
  return [=](Binder& binder) {
    bind_gradients(binder, arrange(binder), [&](Check& check, const Arrangement& rows) {
      check.optional_input("mean", rows.of_statistic("mean"));
      check.input("rstd", rows.of_statistic("rstd"));
      check.attribute("uncentred", binder.has("mean") ? 0.0 : 1.0);
    });
  };
}

// On the CPU, where the layouts of the input and its gradient differ, the sum of the gradients and
// the parts of grad_x pass through the input's format, whatever the parameters' is. What cuDNN
// calls `save_var` is the reciprocal root too.
void bind_batch_backward(Binder& binder) {
  const bool trains = binder.number(spelled(binder, {"train", "update"}), 1) != 0;
  const bool narrow = has_16_bit_parameters(binder);
  const auto add_given = [&](Check& check, const Arrangement& rows) {
    const bool stepwise = narrow || (trains && check.outputs.contains("grad_x"));
    check.attribute("stepwise", stepwise ? 1.0 : 0.0);
    if (!trains) {
      add_running_statistics(check.attribute("eps", binder.number("eps")), rows);
      return;
    }
    check.input("mean", rows.of_statistic("save_mean"));
    check.input("rstd", rows.of_statistic(spelled(binder, {"save_var", "save_invstd"})));
  };
  const bool mixed = !narrow && is_16_bit(binder.tensor("input").format());
  bind_gradients(binder, batch_arrangements(binder), add_given, mixed ? "stored_sum" : "sum");
}

}  // namespace

void add_normalisation_bindings(Bindings& bindings) {
  bindings["aten::native_layer_norm"] = forward_with_statistics(layer_arrangements);
  bindings["aten::native_group_norm"] = forward_with_statistics(group_arrangements);
  bindings["aten::rms_norm"] = rms_forward(false);
  bindings["aten::_fused_rms_norm"] = rms_forward(true);
  bindings["aten::native_layer_norm_backward"] = bindings["aten::_fused_rms_norm_backward"] =
      backward_with_statistics(layer_arrangements);
  bindings["aten::native_group_norm_backward"] = backward_with_statistics(group_arrangements);
  for (const char* name : {"aten::native_batch_norm", "aten::_native_batch_norm_legit",
                           "aten::_batch_norm_with_update", "aten::cudnn_batch_norm"}) {
    bindings[name] = batch_forward(true);
  }
  bindings["aten::_native_batch_norm_legit_no_training"] = bindings["aten::_batch_norm_no_update"] =
      batch_forward(false);
  bindings["aten::native_batch_norm_backward"] = bindings["aten::batch_norm_backward"] =
      bindings["aten::cudnn_batch_norm_backward"] = bind_batch_backward;
}

}  // namespace samebits::aten
