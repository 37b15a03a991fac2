// Arithmetic, and the functions that have no rule of their own. Any intermediate of the arithmetic
// may be stored, as it is by a kernel that computes in the tensors' own type.
#include "reference/pointwise/definition.h"

namespace samebits::pointwise {
namespace {

// A square root in place of pow differs at -inf and -0.
void root_or_power(std::span<const double> operands, double /*truth*/, Allowance& allowance) {
  const double base = operands[0];
  allowance.undefined =
      std::abs(operands[1]) == 0.5 && std::signbit(base) && (base == 0 || std::isinf(base));
}

void define_sums_and_products(Definitions& rules) {
  rules["add"] = define(
      {"x", "y", {"alpha", 1}},
      [](const auto& x, const auto& y, const auto& alpha) { return x + weighted(alpha, y); });
  rules["sub"] = define(
      {"x", "y", {"alpha", 1}},
      [](const auto& x, const auto& y, const auto& alpha) { return x - weighted(alpha, y); });
  rules["mul"] = define({"x", "y"}, [](const auto& x, const auto& y) { return x * y; });
  rules["div"] = define({"x", "y"}, [](const auto& x, const auto& y) { return x / y; });
  // CUDA multiplies by the reciprocal.
  rules["div_by_scalar"] =
      define({"x", "y"}, [](const auto& x, const auto& y) { return either(x / y, x * (1 / y)); });
  rules["reciprocal"] = define({"x"}, [](const auto& x) { return 1 / x; });
  rules["addcmul"] = define({"x", "y", "z", {"alpha", 1}}, [](const auto& x, const auto& y,
                                                              const auto& z, const auto& alpha) {
    return x + either(stored(weighted(alpha, y) * z), weighted(alpha, stored(y * z)));
  });
  rules["addcdiv"] = define({"x", "y", "z", {"alpha", 1}}, [](const auto& x, const auto& y,
                                                              const auto& z, const auto& alpha) {
    return x + either(stored(weighted(alpha, y) / z), weighted(alpha, stored(y / z)));
  });
  // From either end. PyTorch starts from the nearer one.
  rules["lerp"] = define(
      {"weight", "x", "y"},
      [](const auto& weight, const auto& x, const auto& y) {
        const auto gap = stored(y - x);
        return either(x + stored(weight * gap), y - stored(gap * stored(1 - weight)));
      },
      branches_differ);
  // Dropout's backward pass, which is given the scale and not the probability.
  rules["masked_scale"] = define(
      {"mask", "x", "scale"},
      [](const auto& mask, const auto& x, const auto& scale) {
        return if_less(0, mask, x * scale, 0);
      },
      branches_differ);
}

void define_selections(Definitions& rules) {
  rules["neg"] = define({"x"}, [](const auto& x) { return -x; });
  rules["abs"] = define({"x"}, [](const auto& x) { return magnitude(x); });
  // PyTorch gives 0 for NaN, and NumPy NaN.
  rules["sign"] = define(
      {"x"}, [](const auto& x) { return if_less(0, x, 1, if_less(x, 0, -1, 0)); }, branches_differ);
  rules["maximum"] = define({"x", "y"}, [](const auto& x, const auto& y) { return maximum(x, y); });
  rules["minimum"] = define({"x", "y"}, [](const auto& x, const auto& y) { return minimum(x, y); });
  rules["clamp"] = define(
      {"x", "low", "high"},
      [](const auto& x, const auto& low, const auto& high) { return clamped(x, low, high); });
}

}  // namespace

void define_arithmetic(Definitions& definitions) {
  define_sums_and_products(definitions);
  define_selections(definitions);
  definitions["pow"] =
      define({"x", "y"}, [](const auto& x, const auto& y) { return raised(x, y); }, root_or_power);
  definitions["expm1"] = define({"x"}, [](const auto& x) { return expm1(x); });
  definitions["log1p"] = define({"x"}, [](const auto& x) { return log1p(x); });
  definitions["sin"] = define({"x"}, [](const auto& x) { return sin(x); });
  definitions["cos"] = define({"x"}, [](const auto& x) { return cos(x); });
}

}  // namespace samebits::pointwise
