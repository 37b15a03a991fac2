#include "trace/estimate/positions.h"

#include <cmath>

#include "trace/estimate/nature.h"
#include "verdict/element.h"

namespace samebits::estimation {

std::optional<Element> misplaced_value(const OperatorCall& call, const Results& results) {
  if (results.size() != 2 || role_of(call, results, 1) != Role::position) return std::nullopt;
  const auto* self = argument_as<Operand>(call, "self");
  const auto* given_dim = argument_as<std::int64_t>(call, "dim");
  const auto* values = results[0].value.as<Operand>();
  const auto* positions = results[1].value.as<Operand>();
  if (self == nullptr || given_dim == nullptr || values == nullptr || positions == nullptr ||
      self->complex || self->tensor.rank() == 0 || self->tensor.size() == 0) {
    return std::nullopt;
  }
  const Shape& shape = self->tensor.shape();
  const auto dim = shape.begin() + (*given_dim < 0 ? *given_dim + std::ssize(shape) : *given_dim);
  const auto length = static_cast<std::size_t>(*dim);
  const std::size_t inner = element_count({dim + 1, shape.end()});
  const std::size_t per_block = values->tensor.size() / element_count({shape.begin(), dim});
  const std::vector<double> source = self->tensor.values();
  const std::vector<double> got = values->tensor.values();
  const std::vector<double> places = positions->tensor.values();
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool inside = places.at(i) >= 0 && places[i] < static_cast<double>(length);
    const std::size_t row = (i / per_block * length) + (inside ? std::lround(places[i]) : 0);
    const double there = inside ? source[(row * inner) + (i % inner)] : std::nan("");
    const double error = distance(got[i], there);
    if (!inside || error != 0) return Element{results[0].name, i, got[i], there, there, error};
  }
  return std::nullopt;
}

}  // namespace samebits::estimation
