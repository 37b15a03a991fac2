#include "kernels/operators/steps.h"

#include <algorithm>
#include <numeric>

namespace samebits::operators {
namespace {

using portable::Map;
using portable::View;

Dims shape_of(Inputs inputs) {
  Dims shape;
  for (const Input& input : inputs) {
    if (input.array.shape != shape) shape = broadcast(shape, input.array.shape);
  }
  return shape;
}

Array allocate_for(Context& c, const Dims& shape, Inputs inputs) {
  const auto is_plain = [](const Input& input) { return is_contiguous(input.array); };
  if (std::ranges::all_of(inputs, is_plain)) return c.allocate(shape);
  std::array<Array, Map::kMostInputs> arrays;
  std::array<const Array*, Map::kMostInputs> models{};
  std::size_t count = 0;
  for (const Input& input : inputs) {
    arrays.at(count) = expanded(input.array, shape);
    models.at(count) = &arrays.at(count);
    ++count;
  }
  return c.allocate(shape, c.storage(), order_of({models.data(), count}, shape.size()));
}

// The reduced dimensions are the faster ones.
View rows_of(const Array& x, Axes axes) {
  View view{memory_of(x), {}};
  for (const bool reduced : {true, false}) {
    for (int dim = rank_of(x); dim-- > 0;) {
      if (axes[dim] == reduced) extend(view, x, dim, dim + 1);
    }
  }
  return view;
}

void run_mix(Context& c, const Array& out, const Array& in, int dim, const Entries& entries,
             bool accumulates) {
  std::vector<std::size_t> order(entries.targets.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(entries.targets)) {
    std::ranges::stable_sort(order, {}, [&](std::size_t entry) { return entries.targets[entry]; });
  }
  std::vector<Index> starts;
  std::vector<Index> targets;
  std::vector<Index> sources;
  std::vector<double> weights;
  for (const std::size_t entry : order) {
    if (targets.empty() || targets.back() != entries.targets[entry]) {
      starts.push_back(std::ssize(sources));
      targets.push_back(entries.targets[entry]);
    }
    sources.push_back(entries.sources[entry]);
    if (!entries.weights.empty()) weights.push_back(entries.weights[entry]);
  }
  starts.push_back(std::ssize(sources));
  if (!accumulates && std::ssize(targets) < out.shape[dim]) map_to(c, out, Formula::copy, {0.0});
  if (size_of(out) == 0 || targets.empty()) return;
  const auto on_device = [&](const std::vector<Index>& list) {
    return static_cast<const Index*>(c.upload(list).data);
  };
  c.device().run(portable::Mix{
      .in = view_of(in),
      .out = view_of(out),
      .in_length = in.shape[dim],
      .out_length = out.shape[dim],
      .outer = product_of(part_of(out.shape, 0, dim)),
      .inner = product_of(part_of(out.shape, dim + 1)),
      .segments = std::ssize(targets),
      .starts = on_device(starts),
      .targets = on_device(targets),
      .sources = on_device(sources),
      .weights = weights.empty() ? nullptr : static_cast<const double*>(c.upload(weights).data),
      .accumulates = accumulates});
}

}  // namespace

void align(std::span<const Array* const> arrays, std::span<View* const> views) {
  const Array& first = *arrays.front();
  View& lead = *views.front();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    static_cast<portable::Memory&>(*views[i]) = memory_of(*arrays[i]);
    views[i]->size = size_of(first);
  }
  for (const Index place : order_of(first)) {
    const auto dim = static_cast<int>(place);
    if (first.shape[dim] <= 1) continue;
    const int last = lead.rank - 1;
    const bool fresh = lead.extents[last] == 1;
    bool continues = !fresh;
    for (std::size_t i = 0; i < arrays.size() && continues; ++i) {
      continues = arrays[i]->strides[dim] == views[i]->extents[last] * views[i]->strides[last];
    }
    const int at = fresh || continues ? last : last + 1;
    if (at == View::kMostDimensions)
      throw Unsupported(fmt::format("over {} separately strided dimensions", at));
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      View& view = *views[i];
      view.rank = at + 1;
      view.extents[at] = first.shape[dim] * (continues ? view.extents[at] : 1);
      if (!continues) view.strides[at] = arrays[i]->strides[dim];
    }
  }
}

void map_to(Context& c, const Array& out, Formula formula, Inputs inputs) {
  if (evaluation_of(formula) == portable::Evaluation::approximate &&
      out.storage == Storage::float64) {
    throw Unsupported("float64");
  }
  portable::Task task{Map{.formula = formula}};
  Map& work = std::get<Map>(task);
  std::array<Array, Map::kMostInputs> stretched;
  std::array<const Array*, Map::kMostInputs + 1> arrays{&out};
  std::array<View*, Map::kMostInputs + 1> views{&work.out};
  std::size_t count = 1;
  std::size_t place = 0;
  for (const Input& input : inputs) {
    if (!is_present(input.array)) {
      work.constants[place] = input.number;
    } else if (input.array.on_host && rank_of(input.array) == 0) {
      work.constants[place] = c.read_reals(input.array).front();
    } else {
      arrays.at(count) = &(stretched.at(place) = expanded(input.array, out.shape));
      views.at(count++) = &work.inputs[place];
    }
    ++place;
  }
  if (size_of(out) == 0) return;
  align({arrays.data(), count}, {views.data(), count});
  c.device().run(task);
}

Array map(Context& c, Formula formula, Inputs inputs) {
  const Array out = allocate_for(c, shape_of(inputs), inputs);
  map_to(c, out, formula, inputs);
  return out;
}

void give_map(Context& c, Formula formula, Inputs inputs) {
  const Dims shape = shape_of(inputs);
  std::optional<Array> out = c.destination(shape, c.storage());
  const auto collides = [&](const Input& input) {
    return is_present(input.array) && may_collide(*out, input.array);
  };
  if (!out || std::ranges::any_of(inputs, collides)) out = allocate_for(c, shape, inputs);
  map_to(c, *out, formula, inputs);
  c.give(*out);
}

Array filled(Context& c, const Dims& shape, double value) {
  const Array out = c.allocate(shape);
  map_to(c, out, Formula::copy, {value});
  return out;
}

Array copy_of(Context& c, const Array& array) {
  const Array out = c.allocate(array.shape);
  map_to(c, out, Formula::copy, {array});
  return out;
}

Array dense(Context& c, const Array& array) {
  return array.storage == c.storage() && !array.on_host && is_contiguous(array) ? array
                                                                                : copy_of(c, array);
}

Array with_channels_last(Context& c, const Array& array, bool wanted) {
  if (!wanted) return array;
  const Array out = c.allocate(array.shape, array.storage, channels_last(rank_of(array)));
  map_to(c, out, Formula::copy, {array});
  return out;
}

Axes axes_between(int begin, int end) {
  Axes axes;
  for (int dim = begin; dim < end; ++dim) axes.set(dim);
  return axes;
}

Axes axes_of(const Dims& dims, int rank) {
  Axes axes = dims.size() == 0 ? axes_between(0, rank) : Axes();
  for (const Index given : dims) {
    const int dim = dimension_in(given, rank);
    require(!axes[dim], "dimension {} appears more than once", dim);
    axes.set(dim);
  }
  return axes;
}

Index count_along(const Array& x, Axes axes) {
  Index count = 1;
  for (int dim = 0; dim < rank_of(x); ++dim) count *= axes[dim] ? x.shape[dim] : 1;
  return count;
}

Array reduce(Context& c, const Array& x, const Reduction& reduction) {
  const Storage storage = reduction.precise ? Storage::float64 : c.storage();
  Dims shape = x.shape;
  for (int dim = 0; dim < shape.size(); ++dim) shape[dim] = reduction.axes[dim] ? 1 : shape[dim];
  const Array out = c.allocate(shape, storage);
  if (size_of(out) == 0) return out;
  portable::SumPass pass{.terms = rows_of(x, reduction.axes),
                         .out = view_of(out),
                         .length = count_along(x, reduction.axes),
                         .kind = reduction.kind};
  if (pass.kind == Terms::products)
    pass.factors = rows_of(expanded(reduction.other, x.shape), reduction.axes);
  if (pass.kind == Terms::deviations) pass.centres = view_of(reduction.other);
  portable::run_passes(
      pass, size_of(out),
      [&](Index count) { return view_of(c.allocate(dims_of({count}), storage)); },
      [&](const portable::SumPass& next) { c.device().run(next); });
  return out;
}

Array sum_of_all(Context& c, const Array& x) {
  return reshaped(reduce(c, x, {axes_between(0, rank_of(x))}), {});
}

Array root_of(Context& c, const Array& precise) {
  map_to(c, precise, Formula::square_root, {precise});
  return copy_of(c, precise);
}

Array largest(Context& c, const Array& x, Axes axes) {
  if (count_along(x, axes) == 0) throw BadIndex("there is no extreme of no elements");
  return reduce(c, x, {axes, Terms::largest});
}

Array least(Context& c, const Array& x, Axes axes) {
  return map(c, Formula::multiply, {largest(c, map(c, Formula::multiply, {x, -1.0}), axes), -1.0});
}

Array norm_of(Context& c, const Array& x, Axes axes, double order) {
  if (order == 2) return root_of(c, reduce(c, x, {axes, Terms::products, x, true}));
  const Array magnitudes = map(c, Formula::absolute, {x});
  if (order == kInfinity) return largest(c, magnitudes, axes);
  if (order == -kInfinity) return least(c, magnitudes, axes);
  if (order == 1) return reduce(c, magnitudes, {axes});
  if (order == 0)
    return reduce(c, map(c, Formula::choose_at_most, {magnitudes, 0.0, 0.0, 1.0}), {axes});
  return map(c, Formula::pow,
             {reduce(c, map(c, Formula::pow, {magnitudes, order}), {axes}), 1 / order});
}

Moments moments_of(Context& c, const Array& x, Axes axes) {
  const Array mean = reduce(c, x, {.axes = axes, .precise = true});
  map_to(c, mean, Formula::divide, {mean, static_cast<double>(count_along(x, axes))});
  return {mean,
          reduce(c, x, {.axes = axes, .kind = Terms::deviations, .other = mean, .precise = true})};
}

void add_entries(Context& c, const Array& out, const Array& in, int dim, const Entries& entries) {
  run_mix(c, out, in, dim, entries, true);
}

Array mixed(Context& c, const Array& in, int dim, Index length, const Entries& entries) {
  Dims shape = in.shape;
  shape[dim] = length;
  const Array out = c.allocate(shape);
  run_mix(c, out, dense(c, in), dim, entries, false);
  return out;
}

}  // namespace samebits::operators
