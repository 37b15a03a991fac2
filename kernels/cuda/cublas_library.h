// cuBLAS, loaded when it is first needed, so that our other kernels run on a machine without it.
#pragma once

#include <cublas_v2.h>

#include <string>

namespace samebits::cuda {

// These functions are the same in releases 11.4 to 13. The library stays loaded.
struct CublasLibrary {
  // `name` is a path, or a name for the loader to look up. Throws if it is of no use.
  explicit CublasLibrary(const std::string& name);

  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::string version() const;

  // The header overloads this one for C++.
  using Gemm = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                  int, const void*, const void*, cudaDataType, int, const void*,
                                  cudaDataType, int, const void*, void*, cudaDataType, int,
                                  cublasComputeType_t, cublasGemmAlgo_t);

  decltype(&cublasCreate_v2) create = nullptr;
  decltype(&cublasDestroy_v2) destroy = nullptr;
  decltype(&cublasGetProperty) get_property = nullptr;
  decltype(&cublasGetStatusString) status_string = nullptr;
  decltype(&cublasSetMathMode) set_math_mode = nullptr;
  decltype(&cublasGetMathMode) get_math_mode = nullptr;
  decltype(&cublasDotEx) dot = nullptr;
  decltype(static_cast<Gemm>(&cublasGemmEx)) gemm = nullptr;
};

}  // namespace samebits::cuda
