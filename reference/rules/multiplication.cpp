#include "reference/rules/multiplication.h"

namespace samebits {

Multiplication multiplication_of(const Call& call) {
  using enum Multiplication::Kind;
  const std::string& name = call.operation;
  if (name == "matmul" || name == "dot") return {product, {"a", "b"}};
  if (name == "conv") return {convolution, {"x", "w"}, !call.flag("direct")};
  if (name != "attention" && name != "attention_backward") return {};
  Multiplication attention{fused, {"q", "k"}};
  for (const char* operand : {"v", "grad_out"}) {
    if (call.has_input(operand)) attention.operands.emplace_back(operand);
  }
  return attention;
}

}  // namespace samebits
