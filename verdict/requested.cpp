#include "verdict/requested.h"

#include <fmt/format.h>

#include "reference/rules/multiplication.h"

namespace samebits {
namespace {

bool says(const Facts& facts, std::string_view key, std::string_view value) {
  const auto found = facts.find(key);
  return found != facts.end() && found->second == value;
}

std::string switch_if_on(const Description& backend, std::string_view name) {
  return says(backend.switches, name, "on") ? fmt::format("{}=on", name) : "";
}

std::string for_product(const Judgement& judgement, Multiplication::Kind kind, Format format,
                        const Description& backend) {
  if (judgement.cause == "tf32") {
    const bool within_tf32 = judgement.operand_bits >= kTf32.precision;
    if (kind == Multiplication::Kind::convolution) {
      return within_tf32 ? switch_if_on(backend, "cudnn_tf32") : "";
    }
    const std::string bf16 = switch_if_on(backend, "matmul_bf16");
    return bf16.empty() && within_tf32 ? switch_if_on(backend, "matmul_tf32") : bf16;
  }
  if (judgement.cause == "flush-to-zero") {
    // Intel's manual for VDPBF16PS and TDPBF16PS, and Arm's for BFDOT and BFMMLA.
    const bool in_bfloat16 =
        format == Format::bfloat16 || says(backend.switches, "matmul_bf16", "on");
    return in_bfloat16 && says(backend.hardware, "bf16_instructions", "yes")
               ? "this CPU's bfloat16 dot-product instructions flush subnormals"
               : "";
  }
  if (kind != Multiplication::Kind::product || !is_16_bit(format) ||
      (judgement.cause != "narrow-accumulator" && judgement.cause != "early-overflow")) {
    return "";
  }
  // Narrow partial sums, which can also overflow.
  std::string throughout = switch_if_on(backend, fmt::format("{}_accumulation", name_of(format)));
  if (!throughout.empty()) return throughout;
  return switch_if_on(backend, fmt::format("{}_reduced_precision_reduction", name_of(format)));
}

// The PTX ISA on `atom`: 16-bit additions round each sum, and float32 ones on global memory flush.
std::string for_atomics(const Judgement& judgement, Format format) {
  if (is_16_bit(format) &&
      (judgement.cause == "narrow-accumulator" || judgement.cause == "early-overflow")) {
    return "CUDA's 16-bit atomics round after each addition";
  }
  const bool flushed = format == Format::float32 && judgement.cause == "flush-to-zero";
  return flushed ? "CUDA's float32 atomics flush subnormals" : "";
}

}  // namespace

std::string requested_by(const Judgement& judgement, const Call& call, const Description& backend) {
  if (judgement.verdict != Verdict::precision) return "";
  if (judgement.cause == "flush-to-zero" && says(backend.switches, "set_flush_denormal", "on")) {
    return switch_if_on(backend, "set_flush_denormal");
  }
  if (const Multiplication product = multiplication_of(call); !product.operands.empty()) {
    return for_product(judgement, product.kind, call.input(product.operands[0]).format(), backend);
  }
  const bool on_cuda = says(backend.hardware, "device", "cuda");
  // The kernels of embeddings start from zero, and use no atomics.
  return call.operation == "scatter_add" && on_cuda && !call.flag("from_zero")
             ? for_atomics(judgement, call.input("x").format())
             : "";
}

std::optional<Grid> permitted_operands(const Call& call, const Description& backend) {
  for (const Grid& grid : {kBfloat16, kTf32}) {
    const Judgement narrowed{
        .verdict = Verdict::precision, .cause = "tf32", .operand_bits = grid.precision};
    if (!requested_by(narrowed, call, backend).empty()) return grid;
  }
  return std::nullopt;
}

}  // namespace samebits
