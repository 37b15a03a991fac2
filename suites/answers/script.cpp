#include "suites/answers/script.h"

#include <cmath>

#include "core/packet.h"

namespace samebits::answers {

Results run_operator(const Backend& backend, const OperatorCall& call) {
  Call request{.operation = "operator"};
  Packer packer(request.inputs);
  packer(call).close_luggage();
  const Tensors answer = backend(request);
  return Unpacker(answer).values();
}

Script::Script(std::string_view family, Data data, Layout layout, Backend backend,
               Observer observer)
    : data_(data),
      layout_(layout),
      backend_(std::move(backend)),
      observer_(std::move(observer)),
      random_(family) {}

Value Script::tensor(Format format, const Shape& shape, std::span<const double> values) const {
  const Tensor dense = Tensor::of(format, shape, values);
  const std::size_t least_rank = layout_ == Layout::channels_last ? 3 : 2;
  const bool fits = is_float(format) &&
                    (shape.size() >= least_rank || (!shape.empty() && layout_ == Layout::sliced));
  return Operand{fits ? laid_out(dense, layout_) : dense};
}

// A lane is the last dimension, so that special values spoil some results and not all.
Value Script::reals(const Shape& shape, Data data) {
  const std::size_t length = shape.empty() ? 1 : static_cast<std::size_t>(shape.back());
  return tensor(Format::float32, shape,
                make_values(data, Format::float32, element_count(shape) / length, length, random_));
}

Value Script::magnitudes(const Shape& shape) {
  std::vector<double> values = reals(shape).as<Operand>()->tensor.values();
  for (double& value : values) value = std::abs(value);
  return tensor(Format::float32, shape, values);
}

Value Script::fractions(const Shape& shape) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = (random_.bell() + 3) / 6;
  return tensor(Format::float32, shape, values);
}

Value Script::indices(const Shape& shape, std::size_t bound, Format format) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = static_cast<double>(random_.below(bound));
  return tensor(format, shape, values);
}

List Script::call(const std::string& name, Arguments arguments, std::vector<std::string> written) {
  const std::size_t dot = std::min(name.find('.'), name.size());
  if (name[dot - 1] == '_') written.insert(written.begin(), "self");
  const OperatorCall call{{"aten::" + name.substr(0, dot),
                           name.substr(std::min(dot + 1, name.size())), std::move(written)},
                          std::move(arguments)};
  // The observer may draw too, so each call has its own seed.
  backend_({.operation = "seed", .attributes = {{"seed", 0x1p40 + static_cast<double>(++calls_)}}});
  const Results results = run_operator(backend_, call);
  for_each_operand(results,
                   [&](const Ref& /*ref*/, const Operand& operand) { hash_.add(operand.tensor); });
  if (observer_) observer_(call, results);
  List values;
  for (const Named& result : results) values.push_back(result.value);
  return values;
}

Value ints(const Shape& values) { return List(values.begin(), values.end()); }

Shape shape_of(const Value& tensor) { return tensor.as<Operand>()->tensor.shape(); }

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::span<const Family> families() {
  static constexpr std::array kFamilies{Family{"arithmetic", run_arithmetic},
                                        Family{"functions", run_functions},
                                        Family{"activations", run_activations},
                                        Family{"reductions", run_reductions},
                                        Family{"draws", run_draws},
                                        Family{"optimizers", run_optimizers},
                                        Family{"products", run_products},
                                        Family{"convolutions", run_convolutions},
                                        Family{"norms", run_norms},
                                        Family{"losses", run_losses},
                                        Family{"scatters", run_scatters},
                                        Family{"pooling", run_pooling}};
  return kFamilies;
}

}  // namespace samebits::answers
