// Sums into a table. What meets in one place is added in the order of the indices, in double, and
// rounded once (portable::Mix). The host sorts the indices, so a GPU is waited for.
#include <map>
#include <set>

#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

Index checked_index(Index index, Index size, bool wraps = false) {
  if (index >= size || index < (wraps ? -size : 0)) {
    throw BadIndex(fmt::format("index {} is out of bounds for size {}", index, size));
  }
  return index < 0 ? index + size : index;
}

Array as_vector_at_least(const Array& array) {
  return padded_with_ones(array, rank_of(array) == 0 ? 1 : 0, 0);
}

// `self`, dense, to be added to: itself if the call is in place and `source` lies elsewhere.
Array table_for(Context& c, const Array& source) {
  const Array& self = c.reals("self");
  const std::optional<Array> own = c.destination(self.shape, self.storage);
  const bool in_place = own && own->data == self.data && is_contiguous(self) &&
                        is_contiguous(*own) && source.data != self.data &&
                        !may_collide(self, source);
  return in_place ? *own : copy_of(c, self);
}

void embedding_backward(Context& c) {
  const Array g = dense(c, c.reals("grad_output"));
  const std::vector<Index> tokens = c.read_indices(c.array("indices"));
  const Index rows = c.integer("num_weights");
  const Index padding = c.integer("padding_idx");
  require(rank_of(g) > 0, "the gradient must have a dimension of features");
  Entries entries;
  for (Index i = 0; i < std::ssize(tokens); ++i) {
    const Index token = tokens[static_cast<std::size_t>(i)];
    if (token != padding) entries.add(checked_index(token, rows), i);
  }
  if (c.flag("scale_grad_by_freq")) {
    std::map<Index, double> counts;
    for (const Index token : entries.targets) ++counts[token];
    for (const Index token : entries.targets) entries.weights.push_back(1 / counts[token]);
  }
  c.give(mixed(c, reshaped(g, dims_of({std::ssize(tokens), g.shape[rank_of(g) - 1]})), 0, rows,
               entries));
}

// In place, the rows in use that are longer than `max_norm` are shortened to it.
void embedding_renorm(Context& c) {
  const Array& table = c.reals("self");
  require(rank_of(table) == 2, "the table must be a matrix");
  std::set<Index> used;
  for (const Index token : c.read_indices(c.array("indices")))
    used.insert(checked_index(token, table.shape[0], true));
  for (const Index token : used) {
    const Array row = narrowed(table, 0, token, 1);
    const Array length = norm_of(c, row, axes_between(1, 2), c.real("norm_type"));
    const Array scale =
        map(c, Formula::divide, {c.input("max_norm"), map(c, Formula::add, {length, 1e-7, 1.0})});
    map_to(c, row, Formula::multiply,
           {row, map(c, Formula::choose_at_most, {length, c.input("max_norm"), 1.0, scale})});
  }
  c.give(table);
}

void index_add(Context& c) {
  const Array source = as_vector_at_least(dense(c, c.reals("source")));
  const std::vector<Index> places = c.read_indices(c.array("index"));
  Dims shape = as_vector_at_least(c.array("self")).shape;
  const int dim = dimension_in(c.integer("dim"), shape.size());
  const Index length = std::exchange(shape[dim], std::ssize(places));
  if (source.shape != shape) {
    throw Error(fmt::format("the source must have the size {}, but has {}", text_of(shape),
                            text_of(source.shape)));
  }
  Entries entries;
  for (const Index place : places)
    entries.add(checked_index(place, length), std::ssize(entries.sources));
  if (c.real("alpha") != 1) entries.weights.assign(places.size(), c.real("alpha"));
  const Array table = table_for(c, source);
  add_entries(c, as_vector_at_least(table), source, dim, entries);
  c.give(table);
}

// From the elements of the index's shape in a dense `src`, to their places in a dense `self`.
Entries scattered(Context& c) {
  const Array index = as_vector_at_least(c.array("index"));
  const Dims self = as_vector_at_least(c.array("self")).shape;
  const Dims source = as_vector_at_least(c.array("src")).shape;
  const int dim = dimension_in(c.integer("dim"), self.size());
  if (size_of(index) == 0) return {};
  bool fits = rank_of(index) == self.size() && rank_of(index) == source.size();
  for (int d = 0; d < rank_of(index) && fits; ++d)
    fits = index.shape[d] <= source[d] && (d == dim || index.shape[d] <= self[d]);
  if (!fits) {
    throw Error(fmt::format("an index of size {} does not fit self {} and src {}",
                            text_of(index.shape), text_of(self), text_of(source)));
  }
  Array to{.shape = index.shape, .strides = strides_for(self, row_major(self.size()))};
  const Array from{.shape = index.shape, .strides = strides_for(source, row_major(self.size()))};
  const Index step = std::exchange(to.strides[dim], 0);
  const portable::Walk targets = view_of(to);
  const portable::Walk sources = view_of(from);
  Entries entries;
  for (const Index place : c.read_indices(index)) {
    const Index i = std::ssize(entries.sources);
    entries.add(targets.offset_of(i) + (checked_index(place, self[dim]) * step),
                sources.offset_of(i));
  }
  return entries;
}

void scatter_add(Context& c) {
  const Entries entries = scattered(c);
  const Array source = dense(c, c.reals("src"));
  const Array table = table_for(c, source);
  add_entries(c, flat(table), flat(source), 0, entries);
  c.give(table);
}

void scatter(Context& c) {
  if (!c.has("reduce")) return c.leave_to_library(Reply::Outcome::moves);
  if (!settle_format(c, Typing::uniform)) return c.leave_to_library(Reply::Outcome::exact);
  if (c.text("reduce") != "add" || !c.has("src")) throw Unsupported("this reduction");
  scatter_add(c);
}

void scatter_reduce(Context& c) {
  const std::string_view kind = c.text("reduce");
  if (kind != "sum" && kind != "mean") throw Unsupported(fmt::format("reduce='{}'", kind));
  const Entries entries = scattered(c);
  const Array table = copy_of(c, c.reals("self"));
  std::vector<double> counts(static_cast<std::size_t>(size_of(table)));
  for (const Index target : entries.targets) ++counts[static_cast<std::size_t>(target)];
  const Array met = reshaped(c.upload(counts), table.shape);
  const bool keeps = c.flag("include_self");
  if (!keeps) map_to(c, table, Formula::choose_at_most, {met, 0.0, table, 0.0});
  add_entries(c, flat(table), flat(dense(c, c.reals("src"))), 0, entries);
  if (kind == "mean") {
    map_to(c, table, Formula::divide,
           {table,
            keeps ? map(c, Formula::add, {met, 1.0, 1.0}) : map(c, Formula::larger, {met, 1.0})});
  }
  c.give(table);
}

// One of the tensors in x[i, j], as the places that it names in the dimensions that it covers.
struct Subscript {
  Dims shape;
  std::vector<Index> places;
  Index size = 0;

  Subscript(Context& c, const Array& index, const Dims& remaining)
      : shape(index.shape), places(c.read_indices(index)) {
    const Dims covered = part_of(remaining, 0, dimensions_of(index));
    if (covered.size() != dimensions_of(index) || (is_mask(index) && covered != shape)) {
      throw BadIndex(
          fmt::format("an index of size {} does not fit {}", text_of(shape), text_of(remaining)));
    }
    size = product_of(covered);
    if (!is_mask(index)) return;
    std::size_t count = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i] != 0) places[count++] = static_cast<Index>(i);
    }
    places.resize(count);
    shape = dims_of({std::ssize(places)});
  }

  static bool is_mask(const Array& index) { return index.storage >= Storage::uint8; }
  static int dimensions_of(const Array& index) { return is_mask(index) ? rank_of(index) : 1; }
};

struct Subscripts {
  std::vector<Subscript> list;
  Dims indexed;  // the dimensions that they cover
  Dims others;
  Dims shape;  // that they broadcast to

  explicit Subscripts(Context& c) {
    const Dims& sizes = c.array("self").shape;
    int dim = 0;
    for (const Array& index : c.arrays("indices")) {
      if (!is_present(index)) {
        if (dim == sizes.size()) throw BadIndex("there are more indices than dimensions");
        append(others, dim++);
        continue;
      }
      shape = broadcast(shape, list.emplace_back(c, index, part_of(sizes, dim)).shape);
      for (int i = 0; i < Subscript::dimensions_of(index); ++i) append(indexed, dim++);
    }
    while (dim < sizes.size()) append(others, dim++);
  }

  // How many dimensions come before them in the result: none, unless they are adjacent.
  [[nodiscard]] int leading() const {
    const int count = indexed.size();
    return count > 0 && indexed[count - 1] - indexed[0] == count - 1 ? static_cast<int>(indexed[0])
                                                                     : 0;
  }

  [[nodiscard]] Entries entries() const {
    Entries all;
    for (Index i = 0; i < product_of(shape); ++i) all.add(0, i);
    for (const Subscript& subscript : list) {
      const Array own = reshaped({.shape = subscript.shape}, subscript.shape);
      const portable::Walk walk = view_of(expanded(own, shape));
      for (Index i = 0; i < walk.size; ++i) {
        Index& target = all.targets[static_cast<std::size_t>(i)];
        const Index place = subscript.places[static_cast<std::size_t>(walk.offset_of(i))];
        target = (target * subscript.size) + checked_index(place, subscript.size, true);
      }
    }
    return all;
  }
};

void index_put(Context& c) {
  if (!c.flag("accumulate")) return c.leave_to_library(Reply::Outcome::moves);
  if (!settle_format(c, Typing::uniform)) return c.leave_to_library(Reply::Outcome::exact);
  const Array& self = c.reals("self");
  const Subscripts subscripts(c);
  const int leading = subscripts.leading();
  const Dims order = joined(joined(part_of(subscripts.others, 0, leading), subscripts.indexed),
                            part_of(subscripts.others, leading));
  const Array arranged = permuted(self, order);
  const Dims before = part_of(arranged.shape, 0, leading);
  const Dims after = part_of(arranged.shape, leading + subscripts.indexed.size());
  const Dims shape = joined(joined(before, subscripts.shape), after);
  Array values = c.reals("values");
  while (rank_of(values) > shape.size() && values.shape[0] == 1) {
    values.shape = part_of(values.shape, 1);
    values.strides = part_of(values.strides, 1);
  }
  values = rank_of(values) == 0 ? expanded(copy_of(c, values), shape) : expanded(values, shape);
  const Array source = copy_of(c, values);
  const Entries entries = subscripts.entries();
  const Array table = dense(c, arranged);
  const auto in_three = [&](const Array& array, Index length) {
    return reshaped(array, dims_of({product_of(before), length, product_of(after)}));
  };
  add_entries(c, in_three(table, product_of(permuted(self, subscripts.indexed).shape)),
              in_three(source, product_of(subscripts.shape)), 1, entries);
  if (table.data != arranged.data) map_to(c, arranged, Formula::copy, {table});
  c.give(self);
}

void put(Context& c) {
  if (!c.flag("accumulate")) throw Unsupported("writes that do not accumulate");
  const Array source = dense(c, c.reals("source"));
  require(size_of(source) == size_of(c.array("index")),
          "the source and the index must be equally long");
  Entries entries;
  for (const Index place : c.read_indices(c.array("index"))) {
    entries.add(checked_index(place, size_of(c.array("self")), true), std::ssize(entries.sources));
  }
  const Array table = table_for(c, source);
  add_entries(c, flat(table), flat(source), 0, entries);
  c.give(table);
}

}  // namespace

Kernels scatter_kernels() {
  return {
      {"embedding_dense_backward", Typing::uniform, embedding_backward},
      {"embedding_renorm_", Typing::uniform, embedding_renorm},
      {"index_add", Typing::uniform, index_add},
      {"scatter_add", Typing::uniform, scatter_add},
      {"scatter_reduce", Typing::uniform, scatter_reduce},
      {"put", Typing::uniform, put},
      {"scatter", Typing::own, scatter},
      {"_index_put_impl_", Typing::own, index_put},
      {"index_copy", Typing::own, [](Context& c) { c.leave_to_library(Reply::Outcome::moves); }},
  };
}

}  // namespace samebits::operators
