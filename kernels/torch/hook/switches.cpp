#include "kernels/torch/hook/switches.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/version.h>

#include <array>

#include "kernels/torch/adapter/describe.h"
#include "kernels/torch/hook/loaded.h"
#include "kernels/torch/hook/python.h"

namespace samebits::hook {
namespace {

std::string as_python(bool flag) { return flag ? "True" : "False"; }

// The accessors change with the version, and only a template can ask which there are.
template <class Context>
std::string fp32_precision([[maybe_unused]] Context& context,
                           [[maybe_unused]] const std::string& backend,
                           [[maybe_unused]] const std::string& op) {
#if TORCH_VERSION_MAJOR > 2 || TORCH_VERSION_MINOR >= 10
  return at::precision2str(context.float32Precision(at::str2backend(backend), at::str2op(op)));
#else
  if constexpr (requires { context.float32Precision(backend, op); }) {
    return context.float32Precision(backend, op);
  }
  return "";
#endif
}

// A flag at first, and later an enumeration that starts with "allowed" and ends with "no split-K".
template <class Option>
void add_reduction(Facts& values, const std::string& path, Option option) {
  if constexpr (std::is_enum_v<Option>) {
    values[path] = as_python(option == Option::AllowReducedPrecisionWithSplitK);
    values[path + "_split_k"] = as_python(option != Option::DisallowReducedPrecisionDisallowSplitK);
  } else {
    values[path] = as_python(option);
  }
}

// By their paths under `torch`, as the adapter asks Python for them.
template <class Context>
Facts switches_in(Context& context) {
  static const std::string configuration = at::show_config();
  Facts values{
      {"__config__.show", configuration},
      {"__version__", TORCH_VERSION},
      {"get_num_threads", std::to_string(at::get_num_threads())},
      {"are_deterministic_algorithms_enabled", as_python(context.deterministicAlgorithms())},
      {"_C._get_cpu_allow_fp16_reduced_precision_reduction",
       as_python(context.allowFP16ReductionCPU())},
      {"backends.cpu.get_cpu_capability", at::get_cpu_capability()},
      {"backends.mkldnn.enabled", as_python(context.userEnabledMkldnn())},
      {"backends.mkldnn.deterministic", as_python(context.deterministicMkldnn())},
      {"backends.mkldnn.matmul.fp32_precision", fp32_precision(context, "mkldnn", "matmul")},
      {"backends.mkldnn.conv.fp32_precision", fp32_precision(context, "mkldnn", "conv")},
      {"backends.mkldnn.rnn.fp32_precision", fp32_precision(context, "mkldnn", "rnn")},
      {"backends.cuda.matmul.fp32_precision", fp32_precision(context, "cuda", "matmul")},
      {"backends.cudnn.conv.fp32_precision", fp32_precision(context, "cuda", "conv")},
      {"backends.cudnn.enabled", as_python(context.userEnabledCuDNN())},
      {"backends.cudnn.benchmark", as_python(context.benchmarkCuDNN())},
      {"backends.cudnn.deterministic", as_python(context.deterministicCuDNN())},
  };
  // Where the newer switches exist, reading the older ones can throw or warn.
  if (values["backends.cuda.matmul.fp32_precision"].empty()) {
    constexpr std::array kLevels{"highest", "high", "medium"};
    values["get_float32_matmul_precision"] =
        kLevels.at(static_cast<std::size_t>(context.float32MatmulPrecision()));
    values["backends.cuda.matmul.allow_tf32"] = as_python(context.allowTF32CuBLAS());
    values["backends.cudnn.allow_tf32"] = as_python(context.allowTF32CuDNN());
  }
  const std::string allow = "backends.cuda.matmul.allow_";
  add_reduction(values, allow + "fp16_reduced_precision_reduction",
                context.allowFP16ReductionCuBLAS());
  add_reduction(values, allow + "bf16_reduced_precision_reduction",
                context.allowBF16ReductionCuBLAS());
  if constexpr (requires { context.allowFP16AccumulationCuBLAS(); }) {
    values[allow + "fp16_accumulation"] = as_python(context.allowFP16AccumulationCuBLAS());
  }
  return values;
}

void add_cuda_device(Facts& values, int ordinal) {
  const auto& cuda = at::detail::getCUDAHooks();
  const auto runtime = cuda.versionCUDART();  // 1000 * major + 10 * minor
  values["version.cuda"] =
      std::to_string(runtime / 1000) + "." + std::to_string(runtime % 1000 / 10);
  if (cuda.hasCuDNN()) values["backends.cudnn.version"] = std::to_string(cuda.versionCuDNN());
  values["cuda.current_device"] = std::to_string(ordinal);

  constexpr const char* kDriver = "libcuda.so.1";
  auto* const get_device = loaded_function<int(int*, int)>(kDriver, "cuDeviceGet");
  auto* const get_name = loaded_function<int(char*, int, int)>(kDriver, "cuDeviceGetName");
  auto* const get_number = loaded_function<int(int*, int, int)>(kDriver, "cuDeviceGetAttribute");
  int device = 0;
  if (get_device == nullptr || get_device(&device, ordinal) != 0) return;
  const std::string property = "cuda.get_device_properties.";
  std::array<char, 256> name{};
  if (get_name(name.data(), static_cast<int>(name.size()) - 1, device) == 0) {
    values[property + "name"] = name.data();
  }
  // CUdevice_attribute, of cuda.h.
  constexpr std::array<std::pair<const char*, int>, 4> kAttributes{
      {{"multi_processor_count", 16},
       {"max_threads_per_multi_processor", 39},
       {"major", 75},
       {"minor", 76}}};
  for (const auto& [key, attribute] : kAttributes) {
    if (int number = 0; get_number(&number, attribute, device) == 0) {
      values[property + key] = std::to_string(number);
    }
  }
}

// Only the portable kernels' stand-ins sit there (kernels/torch/portable/registry.cpp).
bool is_portable() {
  static const c10::OperatorHandle product =
      c10::Dispatcher::singleton().findSchemaOrThrow("aten::mm", "");
  return product.hasKernelForDispatchKey(c10::DispatchKey::BackendSelect);
}

}  // namespace

Description describe_device(const std::string& device) {
  const at::Device id(device);
  Facts values = switches_in(at::globalContext());
  if (id.is_cuda()) add_cuda_device(values, std::max(static_cast<int>(id.index()), 0));
  const adapter::Read read = [&](const std::string& path) { return values[path]; };
  Description description =
      id.is_cuda() ? adapter::describe_cuda(read) : adapter::describe_cpu(read);
  if (is_portable()) description.switches["portable"] = "on";
  if (python::is_running()) {
    const std::string version = python::api().version();
    description.libraries["python"] = version.substr(0, version.find(' '));
  }
  return description;
}

}  // namespace samebits::hook
