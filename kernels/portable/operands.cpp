#include "kernels/portable/operands.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/error.h"

namespace samebits::portable {
namespace {

std::string describe(const Tensor& tensor) {
  return fmt::format("{} {}", name_of(tensor.format()), shape_text(tensor.shape()));
}

const Tensor& float_input(const Call& call, std::string_view name) {
  const Tensor& tensor = call.input(name);
  if (!is_float(tensor.format())) {
    throw Unsupported(fmt::format("no {} kernel for {}", call.operation, name_of(tensor.format())));
  }
  return tensor;
}

Factors factors_of_rank(const Call& call, std::size_t rank, std::string_view expected) {
  const Tensor& a = float_input(call, "a");
  const Tensor& b = float_input(call, "b");
  if (a.rank() != rank || b.rank() != rank || a.shape().back() != b.shape().front() ||
      a.format() != b.format()) {
    throw Error(fmt::format("{} needs {} of one format, got {} and {}", call.operation, expected,
                            describe(a), describe(b)));
  }
  return {.a = a, .b = b};
}

bool elements_overlap(const Tensor& tensor) {
  std::vector<std::pair<Index, Index>> steps;
  for (std::size_t dim = 0; dim < tensor.rank(); ++dim) {
    if (tensor.extent(dim) > 1) steps.emplace_back(tensor.strides()[dim], tensor.shape()[dim]);
  }
  std::ranges::sort(steps);
  Index reach = 0;
  for (const auto& [stride, extent] : steps) {
    if (stride <= reach) return true;
    reach += stride * (extent - 1);
  }
  return false;
}

}  // namespace

Format accumulator_of(Format format) {
  return format == Format::float64 ? Format::float64 : Format::float32;
}

Rows sum_operands(const Call& call) {
  Tensor x = float_input(call, "x");
  if (!call.has("dim")) return {.terms = x, .length = static_cast<Index>(x.size())};
  const auto rank = static_cast<Index>(x.rank());
  const Index dim = call.integer("dim");
  if (dim < -rank || dim >= rank) {
    throw Error(fmt::format("sum: {} has no dimension {}", describe(x), dim));
  }
  for (auto place = static_cast<std::size_t>((dim + rank) % rank); place + 1 < x.rank(); ++place) {
    x = x.transposed(place, place + 1);
  }
  return {.terms = x,
          .length = x.shape().back(),
          .result_shape = Shape(x.shape().begin(), x.shape().end() - 1)};
}

Factors dot_operands(const Call& call) {
  return factors_of_rank(call, 1, "two equally long vectors");
}

Factors matmul_operands(const Call& call) {
  return factors_of_rank(call, 2, "an m x k and a k x n matrix");
}

AdamScalars adam_scalars(const Call& call) {
  return scalars_for({.step = call.integer("step"),
                      .lr = call.number("lr"),
                      .beta1 = call.number("beta1"),
                      .beta2 = call.number("beta2"),
                      .eps = call.number("eps"),
                      .weight_decay = call.number("weight_decay", 0),
                      .decoupled = call.operation == "adamw",
                      .amsgrad = call.has_input("v_max")});
}

const Tensor& input_like(const Call& call, std::string_view name, std::string_view model) {
  const Tensor& expected = float_input(call, model);
  const Tensor& tensor = call.input(name);
  if (tensor.format() != expected.format() || tensor.shape() != expected.shape()) {
    throw Error(fmt::format("{} needs '{}' to be {} like '{}', got {}", call.operation, name,
                            describe(expected), model, describe(tensor)));
  }
  return tensor;
}

Tensor writable(const Tensor& tensor) {
  return elements_overlap(tensor) ? tensor.contiguous() : tensor;
}

}  // namespace samebits::portable
