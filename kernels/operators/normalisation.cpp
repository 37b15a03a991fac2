// Layer, group and batch norm. The statistics are found in double, in two passes, and rounded once.
#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

struct Statistics {
  Array mean;
  Array rstd;
};

// How one of the norms sees its arrays.
struct Norm {
  Context& c;
  Axes axes;             // of one mean
  Axes shared;           // along which one gain serves
  Dims parameter_shape;  // as the caller has it
  std::function<Array(const Array&)> seen = [](const Array& array) { return array; };

  [[nodiscard]] static Dims without(Dims shape, Axes dropped) {
    for (int dim = 0; dim < shape.size(); ++dim) shape[dim] = dropped[dim] ? 1 : shape[dim];
    return shape;
  }

  [[nodiscard]] Array x() const { return seen(c.reals("input")); }

  [[nodiscard]] Input parameter(std::string_view name, double absent) const {
    if (!c.has(name)) return absent;
    const Array& given = c.reals(name);
    if (given.shape != parameter_shape) {
      throw Error(fmt::format("'{}' must have the size {}, but has {}", name,
                              text_of(parameter_shape), text_of(given.shape)));
    }
    return reshaped(dense(c, given), without(x().shape, shared));
  }

  [[nodiscard]] Array saved(std::string_view name) const {
    return reshaped(dense(c, c.reals(name)), without(x().shape, axes));
  }

  // Leaves the variance in place of the squares.
  [[nodiscard]] Statistics statistics_of(const Moments& moments) const {
    map_to(c, moments.squares, Formula::divide,
           {moments.squares, static_cast<double>(count_along(x(), axes))});
    return {copy_of(c, moments.mean), reciprocal_deviation(moments.squares)};
  }

  [[nodiscard]] Array reciprocal_deviation(const Array& variance) const {
    return map(c, Formula::reciprocal_root, {variance, c.real("eps")});
  }

  void give_result(const Statistics& statistics, const Array& out) const {
    map_to(c, seen(out), Formula::normalise,
           {x(), statistics.mean, statistics.rstd, parameter("weight", 1), parameter("bias", 0)});
    c.give(out);
  }

  // `constant` says that the statistics did not come from the input.
  void give_gradients(const Statistics& statistics, const Array& out, bool constant = false) const {
    const Array g = seen(c.reals("grad_out"));
    require(g.shape == x().shape, "the gradient must have the size of the input");
    const Dims wanted = c.integers("output_mask", 3);
    const Input gain = parameter("weight", 1);
    const Array normalised =
        map(c, Formula::scaled_difference, {x(), statistics.mean, statistics.rstd});
    // Batch norm's input needs the very sums that its parameters do.
    const bool reused = axes == shared && wanted[0] != 0 && !constant;
    const Array gain_sums =
        wanted[1] != 0 || reused ? reduce(c, g, {shared, Terms::products, normalised}) : Array{};
    const Array shift_sums = wanted[2] != 0 || reused ? reduce(c, g, {shared}) : Array{};
    const auto mean_of = [&](const Array& sums) {
      return map(c, Formula::divide, {sums, static_cast<double>(count_along(g, axes))});
    };
    const Array dx = seen(out);
    if (reused) {
      map_to(c, dx, Formula::normalise_backward,
             {g, normalised, mean_of(shift_sums), mean_of(gain_sums),
              map(c, Formula::multiply, {statistics.rstd, gain})});
    } else if (wanted[0] != 0 && constant) {
      map_to(c, dx, Formula::multiply_three, {g, gain, statistics.rstd});
    } else if (wanted[0] != 0) {
      map_to(c, dx, Formula::multiply, {g, gain});
      map_to(c, dx, Formula::normalise_backward,
             {dx, normalised, mean_of(reduce(c, dx, {axes})),
              mean_of(reduce(c, dx, {axes, Terms::products, normalised})), statistics.rstd});
    }
    c.give(wanted[0] != 0 ? out : Array{});
    c.give(wanted[1] != 0 ? reshaped(gain_sums, parameter_shape) : Array{});
    c.give(wanted[2] != 0 ? reshaped(shift_sums, parameter_shape) : Array{});
  }
};

Norm layer_norm_of(Context& c) {
  const Dims& shape = c.array("input").shape;
  const Dims normalised = c.integers("normalized_shape");
  const int first = shape.size() - normalised.size();
  if (normalised.size() == 0 || first < 0 || part_of(shape, first) != normalised) {
    throw Error(
        fmt::format("an input of size {} does not end in {}", text_of(shape), text_of(normalised)));
  }
  return {c, axes_between(first, shape.size()), axes_between(0, first), normalised};
}

const Array& images_of(const Context& c) {
  const Array& x = c.array("input");
  require(rank_of(x) >= 2, "the input must have at least 2 dimensions");
  return x;
}

Norm group_norm_of(Context& c) {
  const Array& x = images_of(c);
  const int rank = rank_of(x) + 1;
  return {c, axes_between(2, rank), axes_between(3, rank).set(0), dims_of({x.shape[1]}),
          [groups = c.integer("group")](const Array& array) { return split(array, 1, groups); }};
}

Norm batch_norm_of(Context& c) {
  const Array& x = images_of(c);
  const Axes axes = axes_between(0, rank_of(x)).reset(1);
  return {c, axes, axes, dims_of({x.shape[1]})};
}

Array allocate_images(Context& c) {
  const Array& x = c.array("input");
  return is_channels_last(x) ? c.allocate_like(x) : c.allocate(x.shape);
}

void layer_norm(Context& c) {
  const Norm norm = layer_norm_of(c);
  const Statistics statistics = norm.statistics_of(moments_of(c, norm.x(), norm.axes));
  norm.give_result(statistics, c.allocate(norm.x().shape));
  c.give(statistics.mean);
  c.give(statistics.rstd);
}

void group_norm(Context& c) {
  const Norm norm = group_norm_of(c);
  const Statistics statistics = norm.statistics_of(moments_of(c, norm.x(), norm.axes));
  norm.give_result(statistics, allocate_images(c));
  for (const Array& saved : {statistics.mean, statistics.rstd})
    c.give(reshaped(saved, part_of(saved.shape, 0, 2)));
}

Statistics running_statistics(const Norm& norm) {
  return {norm.saved("running_mean"), norm.reciprocal_deviation(norm.saved("running_var"))};
}

// running = (1 - momentum) running + (momentum * scale) value, in double.
void update_running(Context& c, std::string_view name, const Array& value, double scale) {
  if (!c.has(name)) return;
  const Array& running = c.reals(name);
  const Array next = reshaped(value, running.shape);
  map_to(c, next, Formula::blend,
         {running, 1 - c.real("momentum"), next, c.real("momentum") * scale});
  map_to(c, running, Formula::copy, {next});
}

void batch_norm(Context& c) {
  const Norm norm = batch_norm_of(c);
  if (!c.flag("training")) {
    norm.give_result(running_statistics(norm), allocate_images(c));
    for (int saved = 0; saved < 2; ++saved) c.give(c.allocate(dims_of({0})));
    return;
  }
  const Moments moments = moments_of(c, norm.x(), norm.axes);
  const Statistics statistics = norm.statistics_of(moments);
  norm.give_result(statistics, allocate_images(c));
  for (const Array& saved : {statistics.mean, statistics.rstd})
    c.give(reshaped(saved, norm.parameter_shape));
  const auto count = static_cast<double>(count_along(norm.x(), norm.axes));
  update_running(c, "running_mean", moments.mean, 1);
  update_running(c, "running_var", moments.squares, count / (count - 1));
}

void batch_norm_backward(Context& c) {
  const Norm norm = batch_norm_of(c);
  const bool trains = c.flag("train");
  norm.give_gradients(trains ? Statistics{norm.saved("save_mean"), norm.saved("save_invstd")}
                             : running_statistics(norm),
                      allocate_images(c), !trains);
}

void give_gradients_from_saved(const Norm& norm, const Array& out) {
  norm.give_gradients({norm.saved("mean"), norm.saved("rstd")}, out);
}

}  // namespace

Kernels normalisation_kernels() {
  constexpr Typing kTyping = Typing::uniform;
  return {
      {"native_layer_norm", kTyping, layer_norm},
      {"native_layer_norm_backward", kTyping,
       [](Context& c) {
         give_gradients_from_saved(layer_norm_of(c), c.allocate(c.array("input").shape));
       }},
      {"native_group_norm", kTyping, group_norm},
      {"native_group_norm_backward", kTyping,
       [](Context& c) { give_gradients_from_saved(group_norm_of(c), allocate_images(c)); }},
      {"native_batch_norm", kTyping, batch_norm},
      {"_native_batch_norm_legit", kTyping, batch_norm},
      {"native_batch_norm_backward", kTyping, batch_norm_backward},
  };
}

}  // namespace samebits::operators
