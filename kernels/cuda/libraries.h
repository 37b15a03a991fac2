// The kernels that are judged but promise no particular bits. They use the current device.
#pragma once

#include "core/call.h"
#include "kernels/cuda/cublas_library.h"
#include "kernels/cuda/device.h"

namespace samebits::cuda {

Tensors cub_sum(const Call& call, Device& device);
Tensors atomic_sum(const Call& call, Device& device);

// Belongs to the device that was current when it was made.
class Cublas {
 public:
  explicit Cublas(const std::string& library);

  // Adds the library's version and switches.
  void describe(Description& description) const;
  [[nodiscard]] Tensor dot(const Call& call, Device& device) const;
  [[nodiscard]] Tensors matmul(const Call& call, Device& device) const;

 private:
  void require(cublasStatus_t status, std::string_view action) const;
  void finish_product(cublasStatus_t status, const Call& call, Format format) const;

  CublasLibrary library_;
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace samebits::cuda
