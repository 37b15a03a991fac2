#include "kernels/cuda/libraries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <vector>

#include "core/error.h"
#include "kernels/cuda/launch.h"
#include "kernels/portable/operands.h"

namespace samebits::cuda {
namespace {

using portable::accumulator_of;
using portable::Output;
using portable::Placed;

template <class Integer>
int as_int(Integer count) {
  if (count >= std::numeric_limits<int>::max()) {
    throw Unsupported("CUB and cuBLAS are called with 32-bit sizes");
  }
  return static_cast<int>(count);
}

Tensor converted(const Tensor& tensor, Format format) {
  return tensor.format() == format ? tensor : Tensor::of(format, tensor.shape(), tensor.values());
}

Tensors narrowed(const Output& totals, Format format) {
  Tensors outputs = totals.delivered();
  outputs["out"] = converted(outputs["out"], format);
  return outputs;
}

cudaDataType type_of(Format format) {
  if (format == Format::float64) return CUDA_R_64F;
  if (format == Format::float32) return CUDA_R_32F;
  return format == Format::bfloat16 ? CUDA_R_16BF : CUDA_R_16F;
}

// cuBLAS is column-major, so it sees a row-major matrix as its transpose, and computes the
// row-major a b as (b^T a^T). An operand is one of these transposes.
struct Operand {
  Tensor matrix;
  cublasOperation_t operation;
  int leading;
};

// Keeps the layout where cuBLAS can express it.
Operand operand_of(const Tensor& matrix) {
  const Shape& strides = matrix.strides();
  if (strides[1] == 1 && strides[0] >= matrix.shape()[1]) {
    return {.matrix = matrix, .operation = CUBLAS_OP_N, .leading = as_int(strides[0])};
  }
  if (strides[0] == 1 && strides[1] >= matrix.shape()[0]) {
    return {.matrix = matrix, .operation = CUBLAS_OP_T, .leading = as_int(strides[1])};
  }
  return {
      .matrix = matrix.contiguous(), .operation = CUBLAS_OP_N, .leading = as_int(matrix.extent(1))};
}

// BLAS steps are positive.
Tensor stepped(const Tensor& vector) {
  return vector.strides()[0] > 0 ? vector : vector.contiguous();
}

int step_of(const Tensor& vector) { return std::max(as_int(vector.strides()[0]), 1); }

}  // namespace

// CUB takes dense arrays, so strided terms are packed first, and 16-bit ones widened.
Tensors cub_sum(const Call& call, Device& device) {
  const portable::Rows rows = portable::sum_operands(call);
  const Format format = rows.terms.format();
  if (as_int(rows.terms.size()) == 0) return {{"out", Tensor(format, rows.result_shape)}};

  const Placed terms(device, converted(rows.terms, accumulator_of(format)).contiguous());
  const Output totals(device, accumulator_of(format), rows.result_shape);
  CubSum sum{.terms = terms.data(),
             .totals = totals.data(),
             .float64 = format == Format::float64,
             .rows = as_int(element_count(rows.result_shape)),
             .length = as_int(rows.length)};
  std::vector<int> starts;
  for (int row = 0; row <= sum.rows; ++row) starts.push_back(row * sum.length);
  const auto placed_starts = Device::upload(std::as_bytes(std::span(starts)));
  sum.row_starts = reinterpret_cast<const int*>(placed_starts.get());

  std::size_t scratch_bytes = 0;
  check(launch(sum, nullptr, scratch_bytes), "size CUB's scratch memory");
  const auto scratch = Device::allocate(scratch_bytes);
  finish(launch(sum, scratch.get(), scratch_bytes));
  return narrowed(totals, format);
}

Tensors atomic_sum(const Call& call, Device& device) {
  const portable::Rows rows = portable::sum_operands(call);
  const Placed terms(device, rows.terms);
  const Tensor zeros(accumulator_of(rows.terms.format()), rows.result_shape);
  const Output totals(device, Guarded::copy_of(zeros));
  finish(launch(AtomicSum{.terms = terms.view(), .out = totals.view(), .length = rows.length}));
  return narrowed(totals, rows.terms.format());
}

void Cublas::require(cublasStatus_t status, std::string_view action) const {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(fmt::format("cuBLAS cannot {}: {}", action, library_.status_string(status)));
}

// Older devices lack the 16-bit formats. In the wide ones, a refusal is a failure.
void Cublas::finish_product(cublasStatus_t status, const Call& call, Format format) const {
  const bool refused =
      status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
  if (refused && is_16_bit(format)) {
    throw Unsupported(
        fmt::format("cuBLAS has no {} {} on this device", name_of(format), call.operation));
  }
  require(status, "run " + call.operation);
  check(cudaDeviceSynchronize(), "finish a cuBLAS kernel");
}

Cublas::Cublas(const std::string& library) : library_(library) {
  cublasHandle_t handle = nullptr;
  require(library_.create(&handle), "start");
  handle_ = {handle, library_.destroy};
  // The default mode never uses TF32. The flag keeps split sums in the compute type.
  const auto mode = static_cast<cublasMath_t>(CUBLAS_DEFAULT_MATH |
                                              CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  require(library_.set_math_mode(handle, mode), "set its math mode");
}

void Cublas::describe(Description& description) const {
  description.libraries["cublas"] = library_.version();

  cublasMath_t mode{};
  require(library_.get_math_mode(handle_.get(), &mode), "give its math mode");
  const bool wide_sums = (mode & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) != 0;
  const bool tf32 =
      (mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == CUBLAS_TF32_TENSOR_OP_MATH;
  description.switches["matmul_tf32"] = tf32 ? "on" : "off";
  description.switches["reduced_precision_reduction"] = wide_sums ? "off" : "on";
  for (const char* name : {"NVIDIA_TF32_OVERRIDE", "CUBLAS_WORKSPACE_CONFIG",
                           "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"}) {
    if (const char* value = std::getenv(name)) description.switches[name] = value;
  }
}

Tensor Cublas::dot(const Call& call, Device& device) const {
  const portable::Factors factors = portable::dot_operands(call);
  const Format format = factors.a.format();
  Tensor out(format, {});
  if (factors.a.size() == 0) return out;

  const Tensor a = stepped(factors.a);
  const Tensor b = stepped(factors.b);
  const Placed placed_a(device, a);
  const Placed placed_b(device, b);
  const cudaDataType type = type_of(format);
  // In the default pointer mode, the result goes to host memory.
  finish_product(library_.dot(handle_.get(), as_int(a.size()), placed_a.data(), type, step_of(a),
                              placed_b.data(), type, step_of(b), out.data(), type,
                              type_of(accumulator_of(format))),
                 call, format);
  return out;
}

Tensors Cublas::matmul(const Call& call, Device& device) const {
  const portable::Factors factors = portable::matmul_operands(call);
  const Format format = factors.a.format();
  const int rows = as_int(factors.a.extent(0));
  const int depth = as_int(factors.a.extent(1));
  const int columns = as_int(factors.b.extent(1));
  if (rows == 0 || depth == 0 || columns == 0) return {{"out", Tensor(format, {rows, columns})}};

  const Operand a = operand_of(factors.a);
  const Operand b = operand_of(factors.b);
  const Placed placed_a(device, a.matrix);
  const Placed placed_b(device, b.matrix);
  const Output out(device, format, {rows, columns});
  // The two scale factors have the compute type.
  const Tensor one = Tensor::of(accumulator_of(format), {}, std::vector{1.0});
  const Tensor zero(accumulator_of(format), {});
  const cudaDataType type = type_of(format);
  const cublasComputeType_t compute =
      format == Format::float64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
  finish_product(
      library_.gemm(handle_.get(), b.operation, a.operation, columns, rows, depth, one.data(),
                    placed_b.data(), type, b.leading, placed_a.data(), type, a.leading, zero.data(),
                    out.data(), type, columns, compute, CUBLAS_GEMM_DEFAULT),
      call, format);
  return out.delivered();
}

}  // namespace samebits::cuda
