#include "kernels/cuda/backend.h"

#include "kernels/cuda/launch.h"
#include "kernels/operators/hosted.h"
#include "kernels/portable/promise.h"
#include "kernels/portable/settings.h"

namespace samebits::cuda {
namespace {

Device device_for(const Facts& settings) {
  return Device(portable::integer_setting(settings, "device", 0, 1023));
}

}  // namespace

const Cublas& Kernels::cublas_for(const Facts& settings) {
  return handles_.try_emplace(settings, portable::text_setting(settings, "cublas")).first->second;
}

Description Kernels::describe(const Facts& settings) {
  const std::string& family = portable::text_setting(settings, "family");
  Description description = device_for(settings).describe();
  if (family == kOwnFamily) {
    description.libraries["kernels"] = portable::kPromise;
  } else if (family == "cub") {
    const int version = cub_version();
    description.libraries["cub"] =
        fmt::format("{}.{}.{}", version / 100000, version / 100 % 1000, version % 100);
  } else if (family == "cublas") {
    cublas_for(settings).describe(description);
  } else if (family != "cuda-atomic") {
    throw Error(fmt::format("there is no CUDA family '{}'", family));
  }
  return description;
}

Tensors Kernels::run(const Call& call, const Facts& settings) {
  const std::string& family = portable::text_setting(settings, "family");
  const std::string& operation = call.operation;
  Device device = device_for(settings);
  if (family == kOwnFamily) return operators::run_call(call, device, generators_[settings]);
  if (family == "cub" && operation == "sum") return cub_sum(call, device);
  if (family == "cuda-atomic" && operation == "sum") return atomic_sum(call, device);
  if (family == "cublas" && operation == "dot") {
    return {{"out", cublas_for(settings).dot(call, device)}};
  }
  if (family == "cublas" && operation == "matmul") return cublas_for(settings).matmul(call, device);
  throw Unsupported(fmt::format("{} has no kernel for '{}'", family, operation));
}

}  // namespace samebits::cuda
