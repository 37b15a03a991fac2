// Casts, copies and fills.
#include "core/error.h"
#include "core/views.h"
#include "trace/aten/pointwise/bindings.h"
#include "trace/aten/pointwise/exact.h"
#include "trace/aten/pointwise/item.h"

namespace samebits::aten::pointwise {
namespace {

using Expect = std::function<void(const Item&, ExactResult&)>;

void add_exact(Bindings& bindings, std::initializer_list<const char*> names, const Expect& expect) {
  for (const char* name : names) {
    bind_items(bindings, name, [expect](const Item& item) {
      ExactResult exact(item.binder, item.result());
      expect(item, exact);
      exact.conclude();
    });
  }
}

// A copy from a device to the host that does not block may not have arrived yet.
bool may_be_under_way(const Item& item, const Term& source) {
  if (!item.binder.flag("non_blocking") || !source.ref) return false;
  const auto is_on_host = [](const Value* value) { return value->as<Operand>()->device == "cpu"; };
  return is_on_host(find_value(item.binder.results(), item.result())) &&
         !is_on_host(find_value(item.binder.call().arguments, *source.ref));
}

Expect copy_of(const char* name) {
  return [=](const Item& item, ExactResult& exact) {
    const Term source = item.term(name);
    if (!may_be_under_way(item, source)) return exact.expect(exact.tensor(), source.tensor);
    item.binder.conclude(
        {.verdict = Verdict::unproven, .detail = "the copy does not block, and may be under way"});
  };
}

Expect filled_with(std::int64_t value) {
  return [=](const Item& /*item*/, ExactResult& exact) {
    exact.expect(exact.tensor(), integers_of({}, {&value, 1}));
  };
}

// Only whole numbers that the format holds, since a kernel may add its steps in that format.
void arange(const Item& item, ExactResult& exact) {
  const Binder& binder = item.binder;
  const std::int64_t start = binder.has("start") ? binder.integer("start") : 0;
  const std::int64_t step = binder.has("step") ? binder.integer("step") : 1;
  const Tensor& result = exact.tensor();
  const double reach = std::abs(binder.number("start", 0)) + std::abs(binder.number("end"));
  if (reach * (is_float(result.format()) ? grid_of(result.format()).unit_roundoff() : 0x1p-62) >
      1) {
    throw Unsupported("the format does not hold every step");
  }
  std::vector<std::int64_t> values(result.size());
  for (std::int64_t i = 0; i < std::ssize(values); ++i) values[i] = start + (i * step);
  exact.expect(result, integers_of(result.shape(), values));
}

void concatenate(const Item& item, ExactResult& exact) {
  const Tensor& result = exact.tensor();
  if (result.size() == 0) return;
  const std::size_t dim = item.binder.dim("dim", result.rank());
  std::size_t first = 0;
  for (std::size_t i = 0; i < item.binder.length("tensors"); ++i) {
    const Tensor& part = item.binder.tensor({"tensors", i});
    if (part.size() == 0) continue;
    // Those of a stack lack the dimension.
    const std::size_t count = part.rank() == result.rank() ? part.extent(dim) : 1;
    const Tensor place = narrowed(result, dim, first, count);
    exact.expect(reshaped(place, part.shape()), part);
    first += count;
  }
}

// `pad` has a pair for each of the last dimensions, the very last first. Less than zero cuts.
void pad_with_constant(const Item& item, ExactResult& exact) {
  const Shape pad = item.binder.integers("pad");
  const Tensor value = item.term("value").tensor;
  Tensor source = item.binder.tensor("self");
  Tensor inside = exact.tensor();
  for (std::size_t pair = 0; 2 * pair < pad.size(); ++pair) {
    const std::size_t dim = inside.rank() - 1 - pair;
    const std::int64_t extent = inside.shape().at(dim);
    const std::int64_t before = pad[2 * pair];
    const auto first = static_cast<std::size_t>(std::clamp<std::int64_t>(before, 0, extent));
    const auto last =
        static_cast<std::size_t>(std::clamp<std::int64_t>(before + source.shape()[dim], 0, extent));
    exact.expect(narrowed(inside, dim, 0, first), value);
    exact.expect(narrowed(inside, dim, last, inside.extent(dim) - last), value);
    if (first == last) return;
    inside = narrowed(inside, dim, first, last - first);
    source = narrowed(source, dim, static_cast<std::size_t>(std::max<std::int64_t>(-before, 0)),
                      last - first);
  }
  exact.expect(inside, source);
}

Expect triangle(bool lower) {
  return [=](const Item& item, ExactResult& exact) {
    const Tensor& source = item.binder.tensor("self");
    const std::int64_t rows = source.shape().at(source.rank() - 2);
    const std::int64_t columns = source.shape().back();
    const std::int64_t diagonal = std::clamp(item.binder.integer("diagonal"), -rows - 1, columns);
    // Set left of the border between what is kept and what is not.
    const Tensor left(Format::boolean, {rows, columns});
    for (std::int64_t row = 0; row < rows; ++row) {
      std::fill_n(left.data() + (row * columns),
                  std::clamp<std::int64_t>(row + diagonal + (lower ? 1 : 0), 0, columns),
                  std::byte{1});
    }
    exact.expect_where(left, lower, source);
    exact.expect_where(left, !lower, zero_of(source.format()));
  };
}

// The result is `self`, or zeros for a gradient, but for a slice or one position of a dimension.
void insert_slice(const Item& item, ExactResult& exact) {
  const Binder& binder = item.binder;
  const Tensor& result = exact.tensor();
  if (result.size() == 0) return;
  const bool is_gradient = binder.has("grad_output");
  const Tensor& source = binder.tensor(is_gradient ? "grad_output" : "src");
  const std::size_t dim = binder.dim("dim", result.rank());
  const std::int64_t extent = result.shape().at(dim);
  const auto bound = [&](const char* name, std::int64_t fallback) {
    const std::int64_t given = binder.has(name) ? binder.integer(name) : fallback;
    return std::clamp<std::int64_t>(given < 0 ? given + extent : given, 0, extent);
  };
  const bool selects = binder.has("index");
  const std::int64_t start = bound(selects ? "index" : "start", 0);
  const std::int64_t end = selects ? start + 1 : bound("end", extent);
  const std::int64_t step = selects ? 1 : std::min(binder.integer("step"), extent);

  Shape along(result.rank(), 1);
  along[dim] = extent;
  const Tensor inside(Format::boolean, along);
  for (std::int64_t i = start; i < end; i += step) inside.data()[i] = std::byte{1};
  exact.expect_where(inside, false, is_gradient ? zero_of(result.format()) : binder.tensor("self"));
  if (end <= start) return;

  Shape shape = result.shape();
  Shape strides = result.strides();
  const std::int64_t offset = result.offset() + (start * strides[dim]);
  shape[dim] = (end - start + step - 1) / step;
  strides[dim] *= step;
  const Tensor slice = result.view(shape, strides, offset);
  if (selects) shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(dim));
  exact.expect(reshaped(slice, shape), source);
}

Expect choice(const char* mask, const char* if_set, const char* otherwise) {
  return [=](const Item& item, ExactResult& exact) {
    exact.expect_where(item.binder.tensor(mask), true, item.term(if_set).tensor);
    exact.expect_where(item.binder.tensor(mask), false, item.term(otherwise).tensor);
  };
}

}  // namespace

void add_copies(Bindings& bindings) {
  add_exact(bindings, {"_to_copy", "clone", "lift_fresh_copy"}, copy_of("self"));
  add_exact(bindings, {"copy"}, copy_of("src"));
  add_exact(bindings, {"fill"}, copy_of("value"));
  add_exact(bindings, {"full", "full_like", "new_full"}, copy_of("fill_value"));
  add_exact(bindings, {"scalar_tensor"}, copy_of("s"));
  add_exact(bindings, {"zero", "zeros", "zeros_like", "new_zeros"}, filled_with(0));
  add_exact(bindings, {"ones", "ones_like", "new_ones"}, filled_with(1));
  add_exact(bindings, {"arange"}, arange);
  add_exact(bindings, {"cat", "stack"}, concatenate);
  add_exact(bindings, {"constant_pad_nd"}, pad_with_constant);
  add_exact(bindings, {"tril"}, triangle(true));
  add_exact(bindings, {"triu"}, triangle(false));
  add_exact(bindings, {"slice_backward", "select_backward", "slice_scatter", "select_scatter"},
            insert_slice);
  add_exact(bindings, {"masked_fill"}, choice("mask", "value", "self"));
  add_exact(bindings, {"where"}, choice("condition", "self", "other"));
}

}  // namespace samebits::aten::pointwise
