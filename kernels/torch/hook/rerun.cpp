#include "kernels/torch/hook/rerun.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>

#include <atomic>

#include "core/error.h"
#include "kernels/torch/hook/values.h"

namespace samebits::hook {
namespace {

at::Device device_of(const OperatorCall& call) {
  at::Device device(at::kCPU);
  for_each_operand(call.arguments, [&](const Ref&, const Operand& operand) {
    if (operand.device != "cpu") device = at::Device(operand.device);
  });
  return device;
}

at::Generator private_generator(at::Device device) {
  static std::atomic<std::uint64_t> seed{1};
  at::Generator generator = at::globalContext().defaultGenerator(device).clone();
  generator.set_current_seed(seed++);
  return generator;
}

}  // namespace

Results run_operator(const OperatorCall& call) {
  const c10::impl::ForceDispatchKeyGuard keys(
      c10::default_included_set, c10::default_excluded_set | c10::autograd_dispatch_keyset);
  const c10::OperatorHandle handle = c10::Dispatcher::singleton().findSchemaOrThrow(
      call.op.name.c_str(), call.op.overload.c_str());
  const c10::FunctionSchema& schema = handle.schema();
  std::vector<c10::IValue> arguments;
  bool has_own_generator = false;
  for (const c10::Argument& argument : schema.arguments()) {
    if (argument.name() == "generator") {
      has_own_generator = true;
      arguments.emplace_back(private_generator(device_of(call)));
    } else if (const Value* value = find_value(call.arguments, argument.name())) {
      arguments.push_back(ivalue_of(*value, argument));
    } else {
      arguments.push_back(argument.default_value().value_or(c10::IValue()));
    }
  }
  if (handle.hasTag(at::Tag::nondeterministic_seeded) && !has_own_generator) {
    const Value* p = find_value(call.arguments, "dropout_p");
    if (p == nullptr || p->as<double>() == nullptr || *p->as<double>() != 0) {
      throw Unsupported("it would draw from the program's generator");
    }
  }
  std::vector<c10::IValue> stack = arguments;
  handle.callBoxed(stack);
  return results_of(schema, arguments, stack);
}

}  // namespace samebits::hook
