// Stands in for cuBLAS 12.1.2, as its manual describes it. It is loaded as the real one is.
#include <cublas_v2.h>

#include <array>

#include "core/format.h"

namespace {

using samebits::Format;

cublasMath_t math_mode = CUBLAS_TF32_TENSOR_OP_MATH;  // until the code under test sets it

Format format_of(cudaDataType type) {
  if (type == CUDA_R_64F) return Format::float64;
  if (type == CUDA_R_32F) return Format::float32;
  return type == CUDA_R_16BF ? Format::bfloat16 : Format::float16;
}

double element(const void* array, cudaDataType type, int index) {
  const Format format = format_of(type);
  return load(format, static_cast<const std::byte*>(array) + (index * size_of(format)));
}

void put(void* array, cudaDataType type, int index, double value) {
  const Format format = format_of(type);
  store(format, value, static_cast<std::byte*>(array) + (index * size_of(format)));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's names are not ours
const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "simulated failure"; }
cublasStatus_t cublasCreate(cublasHandle_t* /*handle*/) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasDestroy(cublasHandle_t /*handle*/) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasGetProperty(libraryPropertyType part, int* value) {
  *value = std::array{12, 1, 2}.at(part);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t mode) {
  math_mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMathMode(cublasHandle_t /*handle*/, cublasMath_t* mode) {
  *mode = math_mode;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDotEx(cublasHandle_t /*handle*/, int n, const void* x, cudaDataType x_type,
                           int x_step, const void* y, cudaDataType y_type, int y_step, void* result,
                           cudaDataType result_type, cudaDataType compute) {
  if (compute != (x_type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += element(x, x_type, i * x_step) * element(y, y_type, i * y_step);
  put(result, result_type, 0, sum);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t /*handle*/, cublasOperation_t a_op,
                            cublasOperation_t b_op, int m, int n, int k, const void* alpha,
                            const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t /*algorithm*/) {
  const bool plain_a = a_op == CUBLAS_OP_N;
  const bool plain_b = b_op == CUBLAS_OP_N;
  const cudaDataType scale = a_type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F;
  if (lda < (plain_a ? m : k) || ldb < (plain_b ? k : n) || ldc < m ||
      compute != (scale == CUDA_R_64F ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  for (int i = 0; i < m * n; ++i) {
    const int row = i % m;
    const int column = i / m;
    const int place = row + (column * ldc);
    double sum = 0;
    for (int j = 0; j < k; ++j) {
      sum += element(a, a_type, plain_a ? row + (j * lda) : j + (row * lda)) *
             element(b, b_type, plain_b ? j + (column * ldb) : column + (j * ldb));
    }
    // As in every BLAS, c is not read if beta is zero.
    const double weight = element(beta, scale, 0);
    const double addend = weight == 0 ? 0 : weight * element(c, c_type, place);
    put(c, c_type, place, (element(alpha, scale, 0) * sum) + addend);
  }
  return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
