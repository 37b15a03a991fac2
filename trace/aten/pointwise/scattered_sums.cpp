#include "trace/aten/pointwise/scattered_sums.h"

#include <numeric>
#include <unordered_map>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/pointwise/exact.h"

namespace samebits::aten::pointwise {
namespace {

// A larger table is judged in blocks of at most this many elements, around the slices that are
// added to. What lies between blocks must be unchanged, which is far cheaper to see.
constexpr std::size_t kLargestBlock = std::size_t{1} << 16;
// So many unchanged elements cost about as much as starting another block.
constexpr std::size_t kLargestGap = 1024;

// Slice k of the source, along `dim`, is added to slice targets[k] of the table.
struct SliceSums {
  Route::View table;  // of the result, and of `self`
  std::size_t dim = 0;
  std::vector<std::int64_t> targets;
  Tensor source;
  std::optional<Route> source_route;
  std::map<std::string, std::vector<double>> factors;  // the rule's, one for each slice
  Attributes attributes;
};

Tensor unchanged(const Tensor& tensor) { return tensor; }

Format summed_format(const Binder& binder) {
  const Format format = binder.result_tensor(binder.result()).format();
  if (std::ranges::count(kFloatFormats, format) == 0) {
    throw Unsupported("there is no rule for sums of " + std::string(name_of(format)));
  }
  return format;
}

// A vector, repeated along all other dimensions.
Tensor spread_along(const Tensor& vector, std::size_t dim, const Shape& shape) {
  Shape strides(shape.size(), 0);
  strides.at(dim) = 1;
  return vector.view(shape, strides, 0);
}

Tensor old_values(const Binder& binder, const Route::View& view) {
  if (binder.has("self")) return view(binder.tensor("self"));
  const Shape shape = view(binder.result_tensor(binder.result())).shape();
  return broadcast(zero_of(summed_format(binder)), shape);
}

void check_at_once(Binder& binder, const SliceSums& sums) {
  Check& check = binder.check("scatter_add");
  check.call.attributes = sums.attributes;
  check.attribute("dim", static_cast<double>(sums.dim));
  check.output("out", {.ref = binder.result(), .view = sums.table});
  Tensors& inputs = check.call.inputs;
  inputs["x"] = old_values(binder, sums.table);
  inputs["source"] = sums.source;
  if (!binder.has("self")) check.attribute("from_zero", 1.0);
  if (sums.source_route) check.sources.emplace("source", *sums.source_route);
  if (sums.source_route && binder.has("self"))
    check.input("x", {.ref = "self", .view = sums.table});
  const Shape count{std::ssize(sums.targets)};
  inputs["index"] = spread_along(integers_of(count, sums.targets), sums.dim, sums.source.shape());
  for (const auto& [name, values] : sums.factors) {
    inputs[name] =
        spread_along(Tensor::of(Format::float64, count, values), sums.dim, sums.source.shape());
  }
}

// Only these slices of the source, which are in the order of their targets.
SliceSums block_of(const SliceSums& sums, std::span<const std::int64_t> slices) {
  const auto target_of = [&](std::int64_t k) { return sums.targets[static_cast<std::size_t>(k)]; };
  const std::int64_t first = target_of(slices.front());
  const auto count = static_cast<std::size_t>(target_of(slices.back()) - first + 1);
  const Tensor chosen = integers_of({std::ssize(slices)}, slices);
  SliceSums block{.table =
                      [whole = sums.table, dim = sums.dim, first, count](const Tensor& tensor) {
                        return narrowed(whole(tensor), dim, static_cast<std::size_t>(first), count);
                      },
                  .dim = sums.dim,
                  .source = gathered(sums.source, by_slices(sums.source.shape(), sums.dim, chosen)),
                  .attributes = sums.attributes};
  block.attributes.erase("skipped");
  for (const std::int64_t k : slices) {
    block.targets.push_back(target_of(k) - first);
    for (const auto& [name, values] : sums.factors) {
      block.factors[name].push_back(values[static_cast<std::size_t>(k)]);
    }
  }
  return block;
}

void check_in_blocks(Binder& binder, const SliceSums& sums) {
  const auto target_of = [&](std::int64_t k) {
    return static_cast<std::size_t>(sums.targets[static_cast<std::size_t>(k)]);
  };
  std::vector<std::int64_t> slices(sums.targets.size());
  std::iota(slices.begin(), slices.end(), 0);
  if (const auto skipped = sums.attributes.find("skipped"); skipped != sums.attributes.end()) {
    std::erase_if(slices, [&](std::int64_t k) {
      return static_cast<double>(target_of(k)) == std::get<double>(skipped->second);
    });
  }
  std::ranges::stable_sort(slices, {}, target_of);

  ExactResult exact(binder, binder.result());
  const Tensor table = sums.table(exact.tensor());
  const Tensor old = old_values(binder, sums.table);
  const std::size_t width = table.size() / table.extent(sums.dim);
  std::size_t done = 0;
  const auto expect_unchanged_up_to = [&](std::size_t end) {
    exact.expect(narrowed(table, sums.dim, done, end - done),
                 narrowed(old, sums.dim, done, end - done));
  };
  for (auto first = slices.begin(), last = first; first != slices.end(); first = last) {
    const std::size_t start = target_of(*first);
    expect_unchanged_up_to(start);
    for (done = start + 1; last != slices.end(); done = target_of(*last++) + 1) {
      const std::size_t next = target_of(*last);
      if (next < done) continue;
      if ((next - done) * width > kLargestGap || (next + 1 - start) * width > kLargestBlock) break;
    }
    check_at_once(binder, block_of(sums, {first, last}));
  }
  expect_unchanged_up_to(table.extent(sums.dim));
  exact.conclude();
}

void check_slice_sums(Binder& binder, SliceSums sums) {
  if (sums.source.format() != summed_format(binder)) throw Unsupported("the formats differ");
  const Tensor& result = binder.result_tensor(binder.result());
  const Tensor table = sums.table(result);
  const std::int64_t extent = table.shape().at(sums.dim);
  for (std::int64_t& target : sums.targets) {
    if (target < -extent || target >= extent) throw Unsupported("an index is out of range");
    if (target < 0) target += extent;
  }
  (table.size() > kLargestBlock ? check_in_blocks : check_at_once)(binder, sums);
}

void take_source(const Binder& binder, SliceSums& sums, Route route) {
  sums.source = route.followed(binder.tensor(route.ref));
  sums.source_route = std::move(route);
}

// For each slice, how many have its target.
std::vector<double> frequencies(const std::vector<std::int64_t>& targets) {
  std::unordered_map<std::int64_t, double> counts;
  for (const std::int64_t target : targets) ++counts[target];
  std::vector<double> result;
  result.reserve(targets.size());
  for (const std::int64_t target : targets) result.push_back(counts[target]);
  return result;
}

}  // namespace

Tensor corner_of(const Tensor& tensor, const Shape& shape) {
  Tensor corner = with_a_dimension(tensor);
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    corner = narrowed(corner, dim, 0, static_cast<std::size_t>(shape[dim]));
  }
  return corner;
}

void check_scatter_add(Binder& binder) {
  const std::string reduce = binder.has("reduce") ? binder.text("reduce") : "add";
  if ((reduce != "add" && reduce != "sum") || binder.number("include_self", 1) == 0) {
    throw Unsupported("it does not add to the old values");
  }
  summed_format(binder);
  ExactResult exact(binder, binder.result());
  Tensor table = with_a_dimension(exact.tensor());
  Tensor old = with_a_dimension(binder.tensor("self"));
  const Tensor indices = with_a_dimension(binder.tensor("index"));
  if (indices.size() == 0) {
    exact.expect(table, old);
    return exact.conclude();
  }
  // The indices can be shorter than the table in the other dimensions too.
  const std::size_t dim = binder.dim("dim", table.rank());
  for (std::size_t other = 0; other < table.rank(); ++other) {
    if (other == dim) continue;
    const std::size_t reached = indices.extent(other);
    const std::size_t rest = table.extent(other) - reached;
    exact.expect(narrowed(table, other, reached, rest), narrowed(old, other, reached, rest));
    table = narrowed(table, other, 0, reached);
    old = narrowed(old, other, 0, reached);
  }
  exact.conclude();
  const auto corner = [](const Shape& shape) {
    return [=](const Tensor& tensor) { return corner_of(tensor, shape); };
  };
  Check& check = binder.check("scatter_add").attribute("dim", static_cast<double>(dim));
  check.input("x", {.ref = "self", .view = corner(table.shape())});
  check.input("source", {.ref = "src", .view = corner(indices.shape())});
  check.output("out", {.ref = binder.result(), .view = corner(table.shape())});
  check.call.inputs["index"] = indices.format() == Format::int64
                                   ? indices
                                   : integers_of(indices.shape(), integers_in(indices));
}

void check_index_add(Binder& binder) {
  SliceSums sums{.table = with_a_dimension,
                 .dim = binder.dim("dim", binder.tensor("self").rank()),
                 .targets = integers_in(binder.tensor("index")),
                 .attributes = {{"alpha", binder.number("alpha")}}};
  take_source(binder, sums, {.ref = "source", .view = with_a_dimension});
  check_slice_sums(binder, std::move(sums));
}

void check_accumulating_put(Binder& binder, const Mapping& mapping) {
  const Tensor& result = binder.result_tensor(binder.result());
  SliceSums sums{.table = unchanged};
  Route source{.ref = "values", .view = [shape = mapping.shape](const Tensor& values) {
                 return broadcast(values, shape);
               }};
  if (mapping.lookups.size() == 1) {
    sums.dim = mapping.lookups.front().dim;
    sums.targets = integers_in(mapping.lookups.front().indices);
    source.shape = result.shape();
    (*source.shape)[sums.dim] = std::ssize(sums.targets);
  } else {
    // As one vector, in the order of the result's memory.
    const std::vector<std::size_t> order = memory_order(result);
    sums.table = [order](const Tensor& tensor) {
      return reshaped(permuted(tensor, order), {static_cast<std::int64_t>(tensor.size())});
    };
    sums.targets = table_offsets(result, mapping);
    source.shape = {std::ssize(sums.targets)};
    if (!permuted(result, order).is_contiguous()) throw Unsupported("the result has gaps");
  }
  take_source(binder, sums, std::move(source));
  check_slice_sums(binder, std::move(sums));
}

void check_embedding_gradient(Binder& binder) {
  SliceSums sums{.table = unchanged,
                 .targets = integers_in(binder.tensor("indices")),
                 .attributes = {{"skipped", binder.number("padding_idx")}}};
  if (binder.flag("scale_grad_by_freq")) sums.factors["count"] = frequencies(sums.targets);
  const std::int64_t width = binder.result_tensor(binder.result()).shape().at(1);
  take_source(binder, sums,
              {.ref = "grad_output", .shape = Shape{std::ssize(sums.targets), width}});
  check_slice_sums(binder, std::move(sums));
}

void check_embedding_bag(Binder& binder) {
  constexpr std::int64_t kMean = 1;
  if (binder.integer("mode") > kMean) throw Unsupported("it takes maxima");
  const std::vector<std::int64_t> indices = integers_in(binder.tensor("indices"));
  std::vector<std::int64_t> offsets = integers_in(binder.tensor("offsets"));
  if (!binder.flag("include_last_offset")) offsets.push_back(std::ssize(indices));
  if (offsets.empty() || offsets.back() != std::ssize(indices) ||
      !std::ranges::is_sorted(offsets)) {
    throw Unsupported("the offsets do not divide the indices");
  }
  const bool weighted = binder.has("per_sample_weights");
  const std::vector<double> weights =
      weighted ? binder.tensor("per_sample_weights").values() : std::vector<double>();
  const std::int64_t padding = binder.integer("padding_idx");
  SliceSums sums{.table = unchanged};
  std::vector<std::int64_t> rows;
  for (std::size_t bag = 0; bag + 1 < offsets.size(); ++bag) {
    const auto end = static_cast<std::size_t>(offsets[bag + 1]);
    for (auto k = static_cast<std::size_t>(offsets[bag]); k < end; ++k) {
      if (indices[k] == padding) continue;
      rows.push_back(indices[k]);
      sums.targets.push_back(static_cast<std::int64_t>(bag));
      if (weighted) sums.factors["weight"].push_back(weights.at(k));
    }
  }
  if (binder.integer("mode") == kMean) sums.factors["count"] = frequencies(sums.targets);
  const Tensor& table = binder.tensor("weight");
  sums.source = gathered(table, by_slices(table.shape(), 0, integers_of({std::ssize(rows)}, rows)));
  check_slice_sums(binder, std::move(sums));
}

}  // namespace samebits::aten::pointwise
