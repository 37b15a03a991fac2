// Sums, means, variances, norms, extremes and running sums.
#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

Axes reduced_axes(const Context& c) { return axes_of(c.integers("dim"), rank_of(c.array("self"))); }

// Drops the axes, unless the caller keeps them.
void give_reduced(Context& c, const Array& result) {
  const Axes axes = reduced_axes(c);
  Dims shape;
  for (int dim = 0; dim < rank_of(result); ++dim) {
    if (!axes[dim] || c.flag("keepdim")) append(shape, result.shape[dim]);
  }
  c.give(reshaped(result, shape));
}

double term_count(const Context& c) {
  return static_cast<double>(count_along(c.array("self"), reduced_axes(c)));
}

void mean(Context& c) {
  require(is_floating(c.array("self").storage) || c.has("dtype"),
          "the input's dtype must be floating point");
  give_reduced(
      c, map(c, Formula::divide, {reduce(c, c.array("self"), {reduced_axes(c)}), term_count(c)}));
}

void trace(Context& c) {
  Array diagonal = c.array("self");
  require(rank_of(diagonal) == 2, "expected a matrix");
  diagonal.shape = dims_of({std::min(diagonal.shape[0], diagonal.shape[1])});
  diagonal.strides = dims_of({diagonal.strides[0] + diagonal.strides[1]});
  c.give(sum_of_all(c, diagonal));
}

Kernel spread(std::string_view name, bool rooted, bool with_mean) {
  const auto run = [=](Context& c) {
    const Moments moments = moments_of(c, c.reals("self"), reduced_axes(c));
    const double freedom = std::max(term_count(c) - c.real_or("correction", 1), 0.0);
    map_to(c, moments.squares, Formula::divide, {moments.squares, freedom});
    give_reduced(c, rooted ? root_of(c, moments.squares) : copy_of(c, moments.squares));
    if (with_mean) give_reduced(c, copy_of(c, moments.mean));
  };
  return {name, Typing::uniform, run};
}

// An extreme rounds nothing, so float32 can stand in for a narrower format.
Kernel extreme(std::string_view name, std::vector<Array (*)(Context&, const Array&, Axes)> parts) {
  const auto run = [parts = std::move(parts)](Context& c) {
    const Array& x = c.array("self");
    if (!is_floating(x.storage)) return c.leave_to_library(Reply::Outcome::exact);
    for (const auto part : parts) {
      c.compute_in(std::min(x.storage, Storage::float32));
      const Array found = part(c, x, reduced_axes(c));
      c.compute_in(x.storage);
      give_reduced(c, dense(c, found));
    }
  };
  return {name, Typing::own, run};
}

void logsumexp(Context& c) {
  const Array& x = c.array("self");
  const Axes axes = reduced_axes(c);
  const Array shift = map(c, Formula::finite_or_zero, {reduce(c, x, {axes, Terms::largest})});
  const Array total = reduce(c, map(c, Formula::exp_of_difference, {x, shift}), {axes});
  give_reduced(c, map(c, Formula::add, {shift, map(c, Formula::scaled_log, {total, 1.0}), 1.0}));
}

Array scanned(Context& c, const Array& x, int dim, bool multiplies) {
  const Array out = c.allocate(x.shape);
  if (size_of(out) == 0) return out;
  c.device().run(portable::Scan{.in = view_of(dense(c, x)),
                                .out = view_of(out),
                                .length = rank_of(x) == 0 ? 1 : x.shape[dim],
                                .inner = product_of(part_of(x.shape, dim + 1)),
                                .multiplies = multiplies});
  return out;
}

Kernel running(std::string_view name, bool multiplies) {
  const auto run = [=](Context& c) {
    const Array& x = c.array("self");
    c.give(scanned(c, x, dimension_in(c.integer("dim"), rank_of(x)), multiplies));
  };
  return {name, Typing::promoted, run};
}

// The last of the running products.
void product(Context& c) {
  const Array x = dense(c, c.array("self"));
  const bool whole = !c.has("dim") || rank_of(x) == 0;
  const int dim = dimension_in(c.has("dim") ? c.integer("dim") : 0, rank_of(x));
  const Array all = scanned(c, whole ? reshaped(x, dims_of({size_of(x)})) : x, dim, true);
  const Array last = narrowed(all, dim, all.shape[dim] - 1, 1);
  const Array result = all.shape[dim] == 0 ? filled(c, last.shape, 1) : copy_of(c, last);
  if (whole) return c.give(reshaped(result, {}));
  give_reduced(c, result);
}

// Counted on the host, with the bins found in double.
void histogram(Context& c) {
  const Index bins = c.integer("bins");
  const std::vector<double> values = c.read_reals(c.array("self"));
  double low = c.real("min");
  double high = c.real("max");
  if (low == high && !values.empty()) {
    low = c.read_reals(least(c, c.array("self"), reduced_axes(c))).front();
    high = c.read_reals(largest(c, c.array("self"), reduced_axes(c))).front();
  }
  const double margin = low == high ? 1 : 0;
  low -= margin;
  high += margin;
  require(bins > 0 && low < high && high - low < kInfinity,
          "expected some bins, and a finite range, but got {} from {} to {}", bins, low, high);
  std::vector<double> counts(static_cast<std::size_t>(bins));
  for (const double x : values) {
    if (!(x >= low && x <= high)) continue;
    const auto bin = static_cast<std::size_t>((x - low) * static_cast<double>(bins) / (high - low));
    ++counts[std::min(bin, counts.size() - 1)];
  }
  c.give(copy_of(c, c.upload(counts)));
}

}  // namespace

Kernels reduction_kernels() {
  const auto norm = [](const char* order) {
    return [order](Context& c) {
      require(is_floating(c.array("self").storage), "the input's dtype must be floating point");
      give_reduced(c, norm_of(c, c.array("self"), reduced_axes(c), c.real_or(order, 2)));
    };
  };
  return {
      {"sum", Typing::promoted,
       [](Context& c) { give_reduced(c, reduce(c, c.array("self"), {reduced_axes(c)})); }},
      {"nansum", Typing::promoted,
       [](Context& c) {
         give_reduced(
             c, reduce(c, map(c, Formula::number_or_zero, {c.array("self")}), {reduced_axes(c)}));
       }},
      {"trace", Typing::promoted, trace},
      {"mean", Typing::floating, mean},
      spread("var", false, false),
      spread("std", true, false),
      spread("var_mean", false, true),
      spread("std_mean", true, true),
      {"linalg_vector_norm", Typing::floating, norm("ord")},
      {"norm", Typing::floating, norm("p")},
      {"logsumexp", Typing::floating, logsumexp},
      extreme("amax", {largest}),
      extreme("max", {largest}),
      extreme("amin", {least}),
      extreme("min", {least}),
      extreme("aminmax", {least, largest}),
      running("cumsum", false),
      running("cumprod", true),
      {"histc", Typing::uniform, histogram},
      {"prod", Typing::promoted, product},
  };
}

}  // namespace samebits::operators
