#include "suites/layers/program.h"

#include "core/packet.h"

namespace samebits {
namespace {

Value variable(const std::string& name) { return Symbol{"%" + name}; }

}  // namespace

Value Program::constant(const std::string& name, const Tensor& tensor) {
  constants_.push_back({name, Operand{tensor}});
  return variable(name);
}

Value Program::parameter(const std::string& name, const Tensor& tensor) {
  parameters_.push_back({name, Operand{tensor}});
  return variable(name);
}

Value Program::operator()(const std::string& op, const List& arguments) {
  const std::size_t dot = op.find('.');
  OperatorCall step{.op = {.name = "aten::" + op.substr(0, dot),
                           .overload = dot == std::string::npos ? "" : op.substr(dot + 1)}};
  for (const Value& argument : arguments) step.arguments.push_back({.value = argument});
  steps_.push_back(std::move(step));
  return variable(std::to_string(steps_.size() - 1));
}

Call Program::call() const {
  Call call{.operation = "program", .attributes = attributes_};
  Packer packer(call.inputs);
  packer(constants_, parameters_);
  for (const OperatorCall& step : steps_) packer(step);
  packer.close_luggage();
  call.inputs["gradient"] = gradient_;
  return call;
}

Hash Program::hash() const {
  Hash hash;
  for (const Arguments* inputs : {&constants_, &parameters_}) {
    for_each_operand(*inputs, [&](const Ref& ref, const Operand& operand) {
      hash.add(ref.name).add(operand.tensor);
    });
  }
  for (const OperatorCall& step : steps_) hash.add(step.op.full_name());
  return hash.add(gradient_);
}

Transcript::Transcript(const Tensors& answer) {
  Unpacker packet(answer);
  for_each_operand(packet.values(), [&](const Ref& ref, const Operand& operand) {
    outputs.emplace(ref.name, operand.tensor);
  });
  while (!packet.at_end()) {
    OperatorCall call = packet.call();
    calls.emplace_back(std::move(call), packet.values());
  }
}

Value integers(const Shape& numbers) { return List(numbers.begin(), numbers.end()); }

}  // namespace samebits
