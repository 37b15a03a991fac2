#pragma once

#include <map>

#include "core/backend.h"
#include "kernels/cuda/libraries.h"

namespace samebits::cuda {

// Settings: "family"; "device", CUDA's number for it; and for that family "cublas", the library.
class Kernels final : public Backend {
 public:
  Description describe(const Facts& settings) override;
  Tensors run(const Call& call, const Facts& settings) override;

 private:
  const Cublas& cublas_for(const Facts& settings);

  // By settings, and so by device.
  std::map<Facts, portable::Draw> generators_;
  std::map<Facts, Cublas> handles_;
};

}  // namespace samebits::cuda
