// One step of Adam or AdamW, by LibTorch's optimizer or by one of torch.optim's three paths.
#include <ATen/DLConvertor.h>
#include <torch/optim/adam.h>
#include <torch/optim/adamw.h>

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "core/error.h"
#include "kernels/torch/adapter/operations.h"

namespace samebits::adapter {
namespace {

struct AdamTensors {
  at::Tensor p;
  at::Tensor g;
  at::Tensor m;
  at::Tensor v;
  at::Tensor v_max;  // defined for amsgrad only
};

template <class Optimizer, class Options, class State>
void step_in_libtorch(const Call& call, AdamTensors& tensors) {
  tensors.p.requires_grad_().mutable_grad() = tensors.g;
  Optimizer optimizer(std::vector<at::Tensor>{tensors.p},
                      Options(call.number("lr"))
                          .betas({call.number("beta1"), call.number("beta2")})
                          .eps(call.number("eps"))
                          .weight_decay(call.number("weight_decay"))
                          .amsgrad(tensors.v_max.defined()));
  auto state = std::make_unique<State>();
  state->step(call.integer("step") - 1);
  state->exp_avg(tensors.m);
  state->exp_avg_sq(tensors.v);
  state->max_exp_avg_sq(tensors.v_max);
  optimizer.state()[tensors.p.unsafeGetTensorImpl()] = std::move(state);
  optimizer.step();
}

void step_in_python(const Call& call, const AdamTensors& tensors, const Host& host) {
  const std::string& path = call.text("path");
  const std::array numbers{call.number("lr"), call.number("beta1"), call.number("beta2"),
                           call.number("eps"), call.number("weight_decay")};
  // As torch.optim keeps it: float32, and on the CPU unless the step is fused.
  const at::Device home = path == "fused" ? tensors.p.device() : at::Device(at::kCPU);
  const at::Tensor steps =
      at::full({}, call.number("step") - 1, at::device(home).dtype(at::kFloat));
  std::vector<void*> handed;
  for (const at::Tensor& tensor :
       {steps, tensors.p, tensors.g, tensors.m, tensors.v, tensors.v_max}) {
    if (tensor.defined()) handed.push_back(at::toDLPack(tensor));
  }
  host.adam(path, call.operation == "adamw", handed, numbers);
}

}  // namespace

Tensors run_adam(const Call& call, const Device& device, const Host& host) {
  namespace optim = torch::optim;
  if (call.integer("step") < 1) throw Error(call.operation + " counts its steps from 1");
  std::map<std::string, InPlace> state;
  const auto updated = [&](const char* name) {
    return state.try_emplace(name, device, Guarded::copy_of(call.input(name)))
        .first->second.tensor();
  };
  AdamTensors tensors{
      .p = updated("p"), .g = device.copy(call.input("g")), .m = updated("m"), .v = updated("v")};
  if (call.has_input("v_max")) tensors.v_max = updated("v_max");

  const std::string& path = call.text("path");
  if (path == "single" || path == "foreach" || path == "fused") {
    step_in_python(call, tensors, host);
  } else if (path != "libtorch") {
    throw Error(call.operation + " has no path '" + path + "'");
  } else if (call.operation == "adam") {
    step_in_libtorch<optim::Adam, optim::AdamOptions, optim::AdamParamState>(call, tensors);
  } else {
    step_in_libtorch<optim::AdamW, optim::AdamWOptions, optim::AdamWParamState>(call, tensors);
  }

  Tensors outputs;
  for (const auto& [name, tensor] : state) tensor.deliver(name, outputs);
  return outputs;
}

}  // namespace samebits::adapter
