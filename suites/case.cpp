#include "suites/case.h"

#include <fmt/format.h>

#include "reference/lanes.h"
#include "suites/layers/layers.h"

namespace samebits {
namespace {

std::string stem_of(const Case& c) {
  const std::string_view data = c.is_training() ? "digits" : name_of(c.data);
  return fmt::format("{}/{}/{}/{}", c.operation, name_of(c.format), data, shape_text(c.shape));
}

}  // namespace

bool is_function(std::string_view operation) {
  return operation == "sqrt" || operation == "exp" || operation == "log" || operation == "tanh" ||
         operation == "erf";
}

std::string Case::id() const {
  std::string text = fmt::format("{}/{}", stem_of(*this), name_of(layout));
  char separator = '/';
  for (const auto& [name, value] : options) {
    std::visit([&](const auto& v) { text += fmt::format("{}{}={}", separator, name, v); }, value);
    separator = ',';
  }
  return text;
}

std::string Case::suite() const {
  if (operation == kKnownAnswers) return "portable";
  if (is_training()) return "training";
  if (is_layer(operation)) return "layers";
  if (operation == "dropout" || operation == "uniform" || operation == "normal") return "dropout";
  return operation.starts_with("adam") || is_function(operation) ? "adam" : "reductions";
}

Random Case::random() const { return Random(stem_of(*this)); }

Tensor Case::tensor(const Shape& extents, std::span<const double> values) const {
  return laid_out(Tensor::of(format, extents, values), layout);
}

Tensor Case::draw(Data kind, const Shape& extents, Random& source) const {
  const LaneShape lanes(bare_call(), extents);
  return tensor(extents,
                lanes.scattered(make_values(kind, format, lanes.count(), lanes.length(), source)));
}

}  // namespace samebits
