// The adapter's one entry point, and the backend that it serves.
#include <ATen/Context.h>
#include <ATen/Parallel.h>

#include <cstdio>
#include <utility>

#include "core/error.h"
#include "core/serve.h"
#include "kernels/torch/adapter/describe.h"
#include "kernels/torch/adapter/operations.h"
#include "kernels/torch/adapter/system.h"

namespace samebits::adapter {
namespace {

void require_effect(const Description& description, const std::string& key,
                    const std::string& asked) {
  const auto found = description.switches.find(key);
  const std::string got = found == description.switches.end() ? "nothing" : found->second;
  if (got != asked) throw Error("asked for " + key + "=" + asked + ", but PyTorch has " + got);
}

// The AT_DISPATCH macros word a missing kernel as: "name" not implemented for 'Half', and the
// dispatcher one for another device as: Could not run 'name'. CUDA's
// fused Adam has no kernel for tensors with gaps or unlike strides, and says so.
[[noreturn]] void fail_with(const std::string& message) {
  for (const char* no_kernel :
       {"\" not implemented for '", "Could not run '", "same dtype, device, and layout"}) {
    if (message.find(no_kernel) != std::string::npos) throw Unsupported(message);
  }
  throw Error(message);
}

// Each setting has the name of the switch that shows its effect: "isa", which the environment
// fixed at start-up, "threads" and "matmul_tf32".
class TorchBackend final : public Backend {
 public:
  TorchBackend(const std::string& device, Host host) : device_(device), host_(std::move(host)) {}

  Description describe(const Facts& settings) override {
    apply(settings);
    return read_description();
  }

  Tensors run(const Call& call, const Facts& settings) override {
    apply(settings);
    try {
      return dispatch(call);
    } catch (const c10::Error& error) {
      fail_with(error.what_without_backtrace());
    } catch (const Unsupported&) {
      throw;
    } catch (const Error& error) {
      fail_with(error.what());
    }
  }

 private:
  [[nodiscard]] Description read_description() const {
    const Read read = [this](const std::string& path) { return host_.read(path); };
    Description description = device_.id().is_cpu() ? describe_cpu(read) : describe_cuda(read);
    description.libraries["python"] = host_.python_version;
    return description;
  }

  void apply(const Facts& settings) {
    if (settings == applied_) return;
    applied_.clear();
    if (const auto found = settings.find("threads"); found != settings.end()) {
      const int threads = std::stoi(found->second);
      at::set_num_threads(threads);
      set_openblas_threads(threads);
      require_library_threads(threads);
    }
    if (const auto found = settings.find("matmul_tf32"); found != settings.end()) {
      // Where there is an older and a newer switch this sets both, and PyTorch insists they agree.
      at::globalContext().setAllowTF32CuBLAS(found->second == "on");
    }
    const Description description = read_description();
    for (const auto& [key, value] : settings) require_effect(description, key, value);
    applied_ = settings;
  }

  [[nodiscard]] Tensors dispatch(const Call& call) const {
    if (auto outputs = run_function(call, device_)) return *std::move(outputs);
    if (auto outputs = run_random(call, device_)) return *std::move(outputs);
    if (call.operation == "adam" || call.operation == "adamw")
      return run_adam(call, device_, host_);
    if (call.operation == "train_mlp") return train_mlp(call, device_);
    if (call.operation == "program") return run_program(call, device_);
    if (call.operation == "operator") return rerun_operator(call);
    throw Error("there is no operation '" + call.operation + "'");
  }

  Device device_;
  Host host_;
  Facts applied_;
};

}  // namespace

// `device` is "cpu" or "cuda:N". Returns the process's exit status.
extern "C" [[gnu::visibility("default")]] int samebits_serve(const char* device,
                                                             const char* python_version,
                                                             ReadCallback read, AdamCallback adam) {
  try {
    TorchBackend backend(
        device, {.python_version = python_version, .read_callback = read, .adam_callback = adam});
    return serve(backend);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}

}  // namespace samebits::adapter
