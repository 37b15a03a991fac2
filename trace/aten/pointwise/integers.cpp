// Integer arithmetic, logic and comparisons.
#include "trace/aten/pointwise/integers.h"

#include <compare>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/pointwise/bindings.h"
#include "trace/aten/pointwise/exact.h"

namespace samebits::aten::pointwise {
namespace {

using Relation = bool (*)(std::partial_ordering);

std::vector<Tensor> result_and_terms(const Tensor& result, std::span<const Term> terms) {
  std::vector<Tensor> tensors{result};
  for (const Term& term : terms) tensors.push_back(broadcast(term.tensor, result.shape()));
  return tensors;
}

// PyTorch wraps such a scalar for some operators, and not for others.
void refuse_wrapping_scalars(std::span<const Term> terms) {
  for (const Term& scalar : terms) {
    if (scalar.tensor.rank() > 0) continue;
    const std::int64_t value = integers_in(scalar.tensor).front();
    for (const Term& term : terms) {
      const Format format = term.tensor.format();
      if (format != Format::boolean && wrapped(value, format) != value) {
        throw Unsupported("a scalar does not fit the tensor's format");
      }
    }
  }
}

// Both sides may first be rounded to the promoted format, directly or through float32.
bool holds_when_rounded(double a, double b, Format common, Relation relation, bool got) {
  const Grid grid = grid_of(common);
  const Grid working = common == Format::float64 ? kFloat64 : kFloat32;
  const double x = working.round(a);
  const double y = working.round(b);
  return relation(x <=> y) == got || relation(grid.round(x) <=> grid.round(y)) == got ||
         relation(grid.round(a) <=> grid.round(b)) == got;
}

void compare(const Item& item, Relation relation) {
  const std::array terms{item.term("self"), item.term("other")};
  const bool whole = !is_float(terms[0].tensor.format()) && !is_float(terms[1].tensor.format());
  if (whole) refuse_wrapping_scalars(terms);
  const Format common = promoted_float(terms);
  ExactResult exact(item.binder, item.result());
  const auto visit = [&](std::span<const Row> rows, std::size_t length) {
    for (std::size_t i = 0; i < length; ++i) {
      if (whole) {
        const bool truth = relation(rows[1].integer(i) <=> rows[2].integer(i));
        exact.expect_integer(rows[0].from(i), truth ? 1 : 0);
        continue;
      }
      const double a = rows[1].number(i);
      const double b = rows[2].number(i);
      const bool got = rows[0].number(i) != 0;
      if (relation(a <=> b) != got && !holds_when_rounded(a, b, common, relation, got)) {
        exact.expect_integer(rows[0].from(i), got ? 0 : 1);
      }
    }
  };
  for_each_row(result_and_terms(exact.tensor(), terms), visit);
  exact.conclude();
}

Bind comparison(Relation relation) {
  return [=](Binder& binder) { compare({binder}, relation); };
}

Bind logic(IntegerFunction on_flags, IntegerFunction on_bits = nullptr) {
  return [=](Binder& binder) {
    const Item item{binder};
    std::vector<Term> terms{item.term("self")};
    if (binder.has("other")) terms.push_back(item.term("other"));
    const bool flags = on_bits == nullptr || std::ranges::all_of(terms, [](const Term& term) {
                         return term.tensor.format() == Format::boolean;
                       });
    expect_integers(item, terms, flags ? on_flags : on_bits);
  };
}

void add_logic(Bindings& bindings, const std::string& name, IntegerFunction on_flags,
               IntegerFunction on_bits) {
  bindings["aten::logical_" + name] = logic(on_flags);
  bindings["aten::bitwise_" + name] = logic(on_flags, on_bits);
}

}  // namespace

void expect_integers(const Item& item, std::span<const Term> terms, IntegerFunction function) {
  ExactResult exact(item.binder, item.result());
  const Format format = exact.tensor().format();
  const auto has_fraction = [](const Term& term) { return is_float(term.tensor.format()); };
  if (is_float(format) || std::ranges::any_of(terms, has_fraction)) {
    throw Unsupported("an operand is not an integer");
  }
  const auto has_format = [&](const Term& term) {
    return !term.is_number && term.tensor.format() == format;
  };
  if (item.binder.has("out") && std::ranges::none_of(terms, has_format)) {
    throw Unsupported("the result is computed in another format");
  }
  refuse_wrapping_scalars(terms);
  const auto visit = [&](std::span<const Row> rows, std::size_t length) {
    Integers operands;
    operands.fill(1);
    for (std::size_t i = 0; i < length; ++i) {
      for (std::size_t k = 1; k < rows.size(); ++k) operands[k - 1] = rows[k].integer(i);
      exact.expect_integer(rows[0].from(i), wrapped(function(operands), format));
    }
  };
  for_each_row(result_and_terms(exact.tensor(), terms), visit);
  exact.conclude();
}

void add_comparisons(Bindings& bindings) {
  using Order = std::partial_ordering;
  bindings["aten::eq"] = comparison([](Order order) { return std::is_eq(order); });
  bindings["aten::ne"] = comparison([](Order order) { return std::is_neq(order); });
  bindings["aten::lt"] = comparison([](Order order) { return std::is_lt(order); });
  bindings["aten::le"] = comparison([](Order order) { return std::is_lteq(order); });
  bindings["aten::gt"] = comparison([](Order order) { return std::is_gt(order); });
  bindings["aten::ge"] = comparison([](Order order) { return std::is_gteq(order); });
  using Whole = std::int64_t;
  add_logic(
      bindings, "and", [](const Integers& n) -> Whole { return n[0] != 0 && n[1] != 0; },
      [](const Integers& n) { return n[0] & n[1]; });
  add_logic(
      bindings, "or", [](const Integers& n) -> Whole { return n[0] != 0 || n[1] != 0; },
      [](const Integers& n) { return n[0] | n[1]; });
  add_logic(
      bindings, "xor", [](const Integers& n) -> Whole { return (n[0] != 0) != (n[1] != 0); },
      [](const Integers& n) { return n[0] ^ n[1]; });
  add_logic(
      bindings, "not", [](const Integers& n) -> Whole { return n[0] == 0; },
      [](const Integers& n) { return ~n[0]; });
}

}  // namespace samebits::aten::pointwise
