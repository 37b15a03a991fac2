// Gathers and scatters that only move their elements.
#include <numeric>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/pointwise/bindings.h"
#include "trace/aten/pointwise/exact.h"
#include "trace/aten/pointwise/item.h"
#include "trace/aten/pointwise/mapping.h"
#include "trace/aten/pointwise/scattered_sums.h"

namespace samebits::aten::pointwise {
namespace {

void expect_gathered(Binder& binder, const Tensor& table, const Mapping& mapping) {
  ExactResult exact(binder, binder.result());
  if (exact.tensor().size() > 0) {
    const auto [base, offsets] = locate(table, mapping);
    const auto visit = [&](std::span<const Row> rows, std::size_t length) {
      const std::size_t run = rows[2].step == 0 ? length : 1;
      for (std::size_t i = 0; i < length; i += run) {
        exact.expect(rows[0].from(i), rows[1].from(i, rows[2].integer(i)), run);
      }
    };
    const Tensor& result = exact.tensor();
    for_each_row({mapping.shape.empty() ? result : with_a_dimension(result), base, offsets}, visit);
  }
  exact.conclude();
}

// Where several elements are sent to one place, any of them may stay.
void expect_scattered(Binder& binder, const Mapping& mapping, const Tensor& source) {
  constexpr std::byte kReached{1};
  constexpr std::byte kMatched{2};
  ExactResult exact(binder, binder.result());
  const Tensor table = with_a_dimension(exact.tensor());
  const Tensor states(Format::uint8, table.shape());
  const Located in_table = locate(table, mapping);
  const Located in_states = locate(states, mapping);
  const auto for_each_sent = [&](const auto& visit) {
    for_each_row({broadcast(source, mapping.shape), in_table.base, in_table.offsets, in_states.base,
                  in_states.offsets},
                 [&](std::span<const Row> rows, std::size_t length) {
                   for (std::size_t i = 0; i < length; ++i) {
                     visit(rows[1].from(i, rows[2].integer(i)), rows[0].from(i),
                           *rows[3].from(i, rows[4].integer(i)).first);
                   }
                 });
  };
  bool all_stayed = true;
  for_each_sent([&](const Row& got, const Row& sent, std::byte& state) {
    const bool stayed = is_cast_of(got, sent);
    state |= stayed ? kMatched : kReached;
    all_stayed &= stayed;
  });
  if (!all_stayed) {
    for_each_sent([&](const Row& got, const Row& sent, std::byte state) {
      if (state == kReached) exact.expect(got, sent, 1);
    });
  }
  exact.expect_where(reshaped(states, exact.tensor().shape()), false, binder.tensor("self"));
  exact.conclude();
}

// For the operators that have the arguments `self`, `dim` and `index`.
struct Indexed {
  explicit Indexed(const Binder& binder)
      : table(with_a_dimension(binder.tensor("self"))),
        dim(binder.dim("dim", table.rank())),
        indices(with_a_dimension(binder.tensor("index"))) {}

  [[nodiscard]] Mapping elements() const {
    // Empty indices need not have the table's rank.
    return indices.size() == 0 ? Mapping{{0}, {std::nullopt}, {}} : by_elements(dim, indices);
  }
  [[nodiscard]] Mapping slices() const { return by_slices(table.shape(), dim, indices); }

  Tensor table;
  std::size_t dim;
  Tensor indices;
};

void flip(Binder& binder) {
  const Tensor table = with_a_dimension(binder.tensor("self"));
  Mapping mapping{.shape = table.shape()};
  for (std::size_t dim = 0; dim < table.rank(); ++dim) mapping.follows.emplace_back(dim);
  for (std::size_t i = 0; i < binder.length("dims"); ++i) {
    const std::size_t dim = binder.dim({"dims", i}, table.rank());
    std::vector<std::int64_t> reversed(table.extent(dim));
    std::iota(reversed.rbegin(), reversed.rend(), 0);
    Shape shape(table.rank(), 1);
    shape[dim] = std::ssize(reversed);
    mapping.follows[dim].reset();
    mapping.lookups.push_back({dim, integers_of(shape, reversed)});
  }
  expect_gathered(binder, table, mapping);
}

void scatter(Binder& binder) {
  if (binder.has("reduce")) return check_scatter_add(binder);
  const Mapping mapping = Indexed(binder).elements();
  const Tensor source = Item{binder}.term(binder.has("src") ? "src" : "value").tensor;
  if (source.rank() == 0) return expect_scattered(binder, mapping, source);
  const bool empty = element_count(mapping.shape) == 0;
  expect_scattered(binder, mapping,
                   empty ? zero_of(source.format()) : corner_of(source, mapping.shape));
}

void index_put(Binder& binder) {
  const Mapping mapping = by_index_list(binder, binder.tensor("self").shape());
  if (binder.flag("accumulate")) return check_accumulating_put(binder, mapping);
  expect_scattered(binder, mapping, binder.tensor("values"));
}

void add_gathers(Bindings& bindings) {
  bindings["aten::flip"] = flip;
  bindings["aten::gather"] = [](Binder& binder) {
    const Indexed call(binder);
    expect_gathered(binder, call.table, call.elements());
  };
  bindings["aten::index_select"] = [](Binder& binder) {
    const Indexed call(binder);
    expect_gathered(binder, call.table, call.slices());
  };
  bindings["aten::embedding"] = [](Binder& binder) {
    const Tensor& table = binder.tensor("weight");
    expect_gathered(binder, table, by_slices(table.shape(), 0, binder.tensor("indices")));
  };
  bindings["aten::index"] = bindings["aten::_unsafe_index"] = [](Binder& binder) {
    const Tensor& table = binder.tensor("self");
    expect_gathered(binder, table, by_index_list(binder, table.shape()));
  };
}

}  // namespace

void add_indexing(Bindings& bindings) {
  add_gathers(bindings);
  bindings["aten::scatter"] = scatter;
  bindings["aten::index_put"] = bindings["aten::_index_put_impl"] =
      bindings["aten::_unsafe_index_put"] = index_put;
  bindings["aten::index_copy"] = [](Binder& binder) {
    expect_scattered(binder, Indexed(binder).slices(), binder.tensor("source"));
  };
  bindings["aten::index_fill"] = [](Binder& binder) {
    expect_scattered(binder, Indexed(binder).slices(), Item{binder}.term("value").tensor);
  };
  bindings["aten::scatter_add"] = bindings["aten::scatter_reduce"] = check_scatter_add;
  bindings["aten::index_add"] = check_index_add;
  bindings["aten::embedding_dense_backward"] = check_embedding_gradient;
  bindings["aten::_embedding_bag"] = bindings["aten::_embedding_bag_forward_only"] =
      check_embedding_bag;
}

}  // namespace samebits::aten::pointwise
