// Runs a few operators as a user's program would, and reports every call that they come down to.
#include <ATen/autocast_mode.h>

#include <map>
#include <mutex>

#include "core/error.h"
#include "core/packet.h"
#include "kernels/torch/adapter/operations.h"
#include "kernels/torch/hook/rerun.h"
#include "kernels/torch/hook/values.h"
#include "kernels/torch/hook/watcher.h"

namespace samebits::adapter {
namespace {

using Variables = std::map<std::string, at::Tensor>;

// The tensors may be PyTorch's own, which change or go before they are sent.
Results detached(Results values) {
  change_each_operand(values, [](const Ref&, Operand& each) { each.tensor = each.tensor.clone(); });
  return values;
}

// Watches while it lives. The runner decides which of the calls are judged.
class Stenographer final : public hook::Observer {
 public:
  explicit Stenographer(std::vector<std::pair<OperatorCall, Results>>& calls) : calls_(calls) {
    hook::start_watching(*this);
  }
  Stenographer(const Stenographer&) = delete;
  Stenographer& operator=(const Stenographer&) = delete;
  ~Stenographer() override { hook::stop_watching(); }

  std::uint32_t meet(const Operator& op, Handling& handling) override {
    handling = op.composite ? Handling::judge_and_look : Handling::judge;
    return 0;
  }
  bool admit(std::uint32_t /*op*/, std::uint64_t /*signature*/, std::uint64_t /*size*/) override {
    return true;
  }
  void judge(std::uint64_t /*signature*/, const OperatorCall& call, const Results& results,
             const Place& /*place*/) override {
    if (call.op.view) return;
    const std::scoped_lock lock(mutex_);
    calls_.emplace_back(OperatorCall{call.op, detached(call.arguments)}, detached(results));
  }
  void unseen(const char* /*kind*/, const std::string& /*name*/) override {}

 private:
  std::mutex mutex_;  // CUDA's backward pass has threads of its own
  std::vector<std::pair<OperatorCall, Results>>& calls_;
};

class Autocast {
 public:
  Autocast(const Call& call, at::DeviceType device) : device_(device) {
    if (!call.has("autocast")) return;
    const bool is_half = call.text("autocast") == name_of(Format::float16);
    at::autocast::set_autocast_dtype(device, is_half ? at::kHalf : at::kBFloat16);
    at::autocast::set_autocast_enabled(device, true);
  }
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast() {
    at::autocast::set_autocast_enabled(device_, false);
    at::autocast::clear_cache();
  }

 private:
  at::DeviceType device_;
};

const at::Tensor* variable_in(const Value& value, const Variables& variables) {
  const auto* symbol = value.as<Symbol>();
  if (symbol == nullptr || !symbol->name.starts_with('%')) return nullptr;
  return &variables.at(symbol->name.substr(1));
}

c10::IValue argument_for(const Value& value, const c10::Argument& formal, const Variables& known) {
  if (const at::Tensor* tensor = variable_in(value, known)) return *tensor;
  const auto* list = value.as<List>();
  if (list == nullptr || list->empty() || variable_in(list->front(), known) == nullptr) {
    return hook::ivalue_of(value, formal);
  }
  c10::List<at::Tensor> tensors;
  for (const Value& item : *list) tensors.push_back(*variable_in(item, known));
  return tensors;
}

// The first result, if there is any.
at::Tensor run_step(const OperatorCall& step, const Variables& variables) {
  const c10::OperatorHandle handle = c10::Dispatcher::singleton().findSchemaOrThrow(
      step.op.name.c_str(), step.op.overload.c_str());
  torch::jit::Stack stack;
  for (const c10::Argument& formal : handle.schema().arguments()) {
    stack.push_back(stack.size() < step.arguments.size()
                        ? argument_for(step.arguments[stack.size()].value, formal, variables)
                        : formal.default_value().value_or(c10::IValue()));
  }
  handle.callBoxed(stack);
  return stack.empty() ? at::Tensor() : stack.front().toTensor();
}

Tensor repeated(const Tensor& period, const at::Tensor& like) {
  const std::vector<double> given = period.values();
  std::vector<double> values(static_cast<std::size_t>(like.numel()));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = given[i % given.size()];
  return Tensor::of(period.format(), like.sizes().vec(), values);
}

}  // namespace

Tensors run_program(const Call& call, const Device& device) {
  Unpacker program(call.inputs);
  Variables variables;
  for (const bool learns : {false, true}) {
    for_each_operand(program.values(), [&](const Ref& ref, const Operand& operand) {
      variables[ref.name] = device.copy(operand.tensor).set_requires_grad(learns);
    });
  }
  const Variables given = variables;
  std::vector<std::pair<OperatorCall, Results>> calls;
  at::Tensor last;
  {
    const Stenographer stenographer(calls);
    const Autocast autocast(call, device.id().type());
    for (int step = 0; !program.at_end(); ++step) {
      last = variables[std::to_string(step)] = run_step(program.call(), variables);
    }
  }
  if (last.requires_grad()) {
    const at::Tensor gradient =
        device.copy(repeated(call.input("gradient"), last)).to(last.scalar_type());
    const Stenographer stenographer(calls);
    last.backward(gradient);
  }
  Results outputs{{"out", Operand{fetch(last)}}};
  for (const auto& [name, tensor] : given) {
    if (tensor.requires_grad()) outputs.push_back({name, Operand{fetch(tensor.grad())}});
  }
  Tensors answer;
  Packer packer(answer);
  packer(outputs);
  for (const auto& [made, results] : calls) packer(made, results);
  packer.close_luggage();
  return answer;
}

Tensors rerun_operator(const Call& call) {
  Tensors answer;
  Packer packer(answer);
  packer(detached(hook::run_operator(Unpacker(call.inputs).call()))).close_luggage();
  return answer;
}

}  // namespace samebits::adapter
