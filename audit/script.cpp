#include "audit/script.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "audit/call_record.h"
#include "audit/script_checks.h"
#include "reports/audits.h"
#include "reports/machines.h"
#include "reports/text.h"

namespace samebits::audit {
namespace {

constexpr const char* kScript = R"({heading}#
# Exits with status 1 while the fault is there.
{imports}
import torch

{switches}{loader}
arguments = {{
{arguments}}}
{call}
{check})";

constexpr const char* kLoader = R"(
data = bytearray((Path(__file__).parent / "{}").read_bytes())
start = 8 + int.from_bytes(data[:8], "little")
header = json.loads(data[8:start])


def saved(name, dtype):
    first, last = header[name]["data_offsets"]
    raw = torch.frombuffer(data, dtype=torch.uint8)[start + first : start + last]
    return raw.clone().view(dtype).reshape(header[name]["shape"])


def tensor(name, dtype, shape, strides, offset=0, device="cpu"):
    if name not in header:  # it has gaps or overlaps, so the memory under it was saved
        return saved(name + ".memory", dtype).to(device).as_strided(shape, strides, offset)
    values = saved(name, dtype)
    memory = torch.zeros(offset + values.numel(), dtype=dtype, device=device)
    return memory.as_strided(shape, strides, offset).copy_(values)

)";

constexpr const char* kOperatorCall = R"(returned = torch.ops.{}(**arguments)
returned = returned if isinstance(returned, tuple) else (returned,)
results = {{**arguments, **dict(enumerate(returned))}}
)";

// What is left of the arguments are the optimizer's options.
constexpr const char* kOptimizerStep = R"(param = arguments.pop("param")
param.grad = arguments.pop("grad")
names = ["step", "exp_avg", "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer"]
state = {{name: value for name in names if (value := arguments.pop(name, None)) is not None}}
if "beta1" in arguments:
    arguments["betas"] = arguments.pop("beta1"), arguments.pop("beta2")
optimizer = {}([param], **arguments)
optimizer.state[param] = state
optimizer.step()
results = {{"param": param, "grad": param.grad, **optimizer.state[param]}}
)";

// The settings that are not PyTorch's defaults, and how to make each.
struct Switch {
  std::string_view name;
  std::string_view value;
  std::string_view statement;
};
constexpr std::array kSwitches{
    Switch{"deterministic", "on", "use_deterministic_algorithms(True)"},
    Switch{"flush_to_zero", "on", "set_flush_denormal(True)"},
    Switch{"matmul_tf32", "on", R"(set_float32_matmul_precision("high"))"},
    Switch{"matmul_bf16", "on", R"(set_float32_matmul_precision("medium"))"},
    Switch{"mkldnn", "off", "backends.mkldnn.enabled = False"},
    Switch{"mkldnn_deterministic", "on", "backends.mkldnn.deterministic = True"},
    Switch{"cpu_float16_reduced_precision_reduction", "on",
           "_C._set_cpu_allow_fp16_reduced_precision_reduction(True)"},
    Switch{"float16_reduced_precision_reduction", "off",
           "backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False"},
    Switch{"bfloat16_reduced_precision_reduction", "off",
           "backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False"},
    Switch{"float16_accumulation", "on", "backends.cuda.matmul.allow_fp16_accumulation = True"},
    Switch{"preferred_blas", "Cublaslt", R"(backends.cuda.preferred_blas_library("cublaslt"))"},
    Switch{"cudnn", "off", "backends.cudnn.enabled = False"},
    Switch{"cudnn_tf32", "off", "backends.cudnn.allow_tf32 = False"},
    Switch{"cudnn_benchmark", "on", "backends.cudnn.benchmark = True"},
    Switch{"cudnn_deterministic", "on", "backends.cudnn.deterministic = True"},
};

std::string heading_text(const Fault& fault) {
  const Judgement& found = fault.judgement;
  const auto& [hardware, libraries, switches] = fault.description;
  std::vector<std::string> setup;
  for (const std::string& part : {fact(libraries, "torch"), fact(libraries, "blas"),
                                  fact(hardware, "name"), fact(switches, "isa")}) {
    if (!part.empty()) setup.push_back(part);
  }
  // The detail comes third: Python looks for an encoding in the first two lines.
  std::string text = fmt::format("# {}: {}{}\n# Found by samebits with PyTorch {}.\n",
                                 printable(fault.call.op.full_name()), name_of(found.verdict),
                                 found.cause.empty() ? "" : " (" + found.cause + ")",
                                 printable(fmt::format("{}", fmt::join(setup, ", "))));
  return found.detail.empty() ? text : text + "# Evidence: " + printable(found.detail) + ".\n";
}

std::string imports_text(const Facts& switches, bool has_tensors) {
  std::string variables;
  for (const auto& [name, value] : switches) {
    if (name.front() < 'A' || name.front() > 'Z') continue;
    variables += fmt::format("os.environ[{}] = {}\n", python_text(name), python_text(value));
  }
  return fmt::format("{}{}import sys\n{}{}", has_tensors ? "import json\n" : "",
                     variables.empty() ? "" : "import os\n",
                     has_tensors ? "from pathlib import Path\n" : "",
                     variables.empty() ? "" : "\n" + variables);
}

std::string switches_text(const Fault& fault) {
  const Facts& switches = fault.description.switches;
  std::string text = fault.call.op.random ? "torch.manual_seed(0)\n" : "";
  if (const std::string threads = fact(switches, "threads"); !threads.empty()) {
    text += fmt::format("torch.set_num_threads({})\n", std::stoi(threads));
  }
  for (const auto& [name, value, statement] : kSwitches) {
    if (fact(switches, name) == value) text += fmt::format("torch.{}\n", statement);
  }
  return text;
}

std::string number_text(const Operand& operand) {
  const Tensor& tensor = operand.tensor;
  if (tensor.format() == Format::int64) return python_text(*tensor.data_as<std::int64_t>());
  const std::vector<double> parts = tensor.values();
  if (tensor.format() == Format::boolean) return python_text(parts[0] != 0);
  if (!operand.complex) return python_text(parts[0]);
  return fmt::format("complex({}, {})", python_text(parts[0]), python_text(parts[1]));
}

std::string tensor_text(const std::string& name, const Operand& operand, Tensors& tensors) {
  if (operand.number) return number_text(operand);
  const Tensor& tensor = operand.tensor;
  if (fills_memory(tensor.shape(), tensor.strides())) {
    tensors.emplace(name, tensor);
  } else {
    tensors.emplace(name + ".memory", Tensor::over(tensor.format(), tensor.storage()));
  }
  std::string text =
      fmt::format("tensor({}, torch.{}, [{}], [{}]", python_text(name), name_of(tensor.format()),
                  fmt::join(tensor.shape(), ", "), fmt::join(tensor.strides(), ", "));
  if (tensor.offset() != 0) text += fmt::format(", offset={}", tensor.offset());
  if (operand.device != "cpu") text += ", device=" + python_text(operand.device);
  return operand.complex ? "torch.view_as_complex(" + text + "))" : text + ")";
}

std::string call_text(const Operator& op) {
  if (op.name.starts_with("torch.optim.")) return fmt::format(kOptimizerStep, op.name);
  const std::size_t colons = op.name.find("::");
  return fmt::format(kOperatorCall,
                     fmt::format("{}.{}.{}", op.name.substr(0, colons), op.name.substr(colons + 2),
                                 op.overload.empty() ? "default" : op.overload));
}

}  // namespace

Script script_of(const Fault& fault) {
  Script script;
  std::string arguments;
  for (const Named& argument : fault.call.arguments) {
    const auto operand_text = [&](std::optional<std::size_t> item, const Operand& operand) {
      return tensor_text(Ref(argument.name, item).text(), operand, script.tensors);
    };
    arguments += fmt::format("    {}: {},\n", python_text(argument.name),
                             python_text(argument.value, operand_text));
  }
  const std::string check = check_of(fault, script.tensors);
  const bool has_tensors = !script.tensors.empty();
  script.text =
      fmt::format(kScript, fmt::arg("heading", heading_text(fault)),
                  fmt::arg("imports", imports_text(fault.description.switches, has_tensors)),
                  fmt::arg("switches", switches_text(fault)),
                  fmt::arg("loader", has_tensors ? fmt::format(kLoader, kTensorsFile) : ""),
                  fmt::arg("arguments", arguments), fmt::arg("call", call_text(fault.call.op)),
                  fmt::arg("check", check));
  return script;
}

}  // namespace samebits::audit
