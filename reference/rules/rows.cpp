#include "reference/rules/rows.h"

#include <algorithm>

#include "core/views.h"
#include "reference/formula.h"

namespace samebits {

Rows::Rows(const Call& call, std::string_view input, double fallback) {
  const Shape grid = row_grid(call);
  const Shape& shape = call.input("x").shape();
  count_ = element_count(grid);
  length_ = element_count({shape.begin() + std::ssize(grid), shape.end()});
  if (!call.has_input(input)) {
    values_.assign(length_, fallback);
    return;
  }
  Tensor spread = broadcast(call.input(input), shape);
  for (std::size_t dim = 0; dim < grid.size(); ++dim) {
    if (grid[dim] != 1 && spread.strides()[dim] != 0) step_ = length_;
  }
  for (std::size_t dim = 0; dim < grid.size() && step_ == 0 && count_ > 0; ++dim) {
    spread = narrowed(spread, dim, 0, 1);
  }
  values_ = spread.values();
}

Shape row_grid(const Call& call) {
  const Shape& shape = call.input("x").shape();
  const std::int64_t dim = call.integer("dim");
  require(call, dim >= 0 && dim <= std::ssize(shape), "a dim from 0 to the rank of 'x'");
  return {shape.begin(), shape.begin() + dim};
}

std::vector<double> value_of_each_row(const Call& call, std::string_view input) {
  if (!call.has_input(input)) return {};
  Shape shape = row_grid(call);
  shape.resize(call.input("x").rank(), 1);
  return broadcast(call.input(input), shape).values();
}

std::vector<Axis> row_axes(const Call& call, std::initializer_list<const char*> outputs) {
  const Tensor& x = call.input("x");
  std::vector<Axis> axes(x.rank());
  for (std::size_t dim = 0; dim < x.rank(); ++dim) {
    Axis& axis = axes[dim];
    axis.dims = {{"x", dim}};
    for (const auto& [name, input] : call.inputs) {
      if (name == "x" || dim + input.rank() < x.rank()) continue;
      const std::size_t own = dim + input.rank() - x.rank();
      if (input.extent(own) == x.extent(dim)) axis.dims.emplace_back(name, own);
    }
    axis.summed = dim >= row_grid(call).size();
    if (axis.summed) continue;
    for (const char* output : outputs) axis.results.emplace_back(output, dim);
  }
  return axes;
}

Slots row_slots(const Call& call, const std::string& input) {
  const Tensor& tensor = call.input(input);
  const std::size_t count = element_count(row_grid(call));
  return {.lanes = count,
          .length = tensor.size() / std::max<std::size_t>(count, 1),
          .input = tensor.format(),
          .output = output_format(call, input),
          .has_subnormals = has_subnormal_input(call),
          .fill = [=](const std::vector<double>& terms) { return with_input(call, input, terms); }};
}

}  // namespace samebits
