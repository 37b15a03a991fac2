// Element-wise rules that are one expression each. The expression is evaluated in double, Ball and
// Mpfr for the truth, and in Tracked for the allowance.
//
// Each operand is an input or an attribute of its name. The inputs have one shape, and any formats.
// The output `out` has the format that the attribute `output` names, or else the first input's.
#pragma once

#include <map>
#include <tuple>

#include "reference/pointwise/tracked.h"
#include "reference/rule.h"

namespace samebits::pointwise {

inline constexpr std::size_t kMostOperands = 5;

template <class Real>
using Operands = std::array<Real, kMostOperands>;

// Says what legal forms disagree on, where an operand or the truth is not finite.
using Convention = void (*)(std::span<const double> operands, double truth, Allowance& allowance);

// An infinite operand that makes the formula NaN may give the function's limit instead.
void limit_or_nan(std::span<const double> operands, double truth, Allowance& allowance);
// Also, the first operand picks a branch or a slope, in no agreed way if it is NaN; and a kernel
// that multiplies where the formula selects turns any infinity into NaN.
void branches_differ(std::span<const double> operands, double truth, Allowance& allowance);

struct Parameter {
  Parameter(const char* name) : name(name) {}
  Parameter(const char* name, double fallback) : name(name), fallback(fallback) {}

  std::string_view name;
  std::optional<double> fallback;
};

// One operand of every element. A scalar's mask is zero, and a tensor's has every bit.
struct Stream {
  const double* values;
  std::size_t mask;
};

struct Definition {
  template <class Real>
  using Expression = Real (*)(const Operands<Real>&);

  template <class Real>
  [[nodiscard]] Real operator()(const Operands<Real>& operands) const {
    return std::get<Expression<Real>>(expression)(operands);
  }

  std::vector<Parameter> parameters;
  std::tuple<Expression<double>, Expression<Ball>, Expression<Mpfr>, Expression<Tracked>>
      expression;
  // The expression in double, for many elements at once.
  void (*fill)(const Operands<Stream>&, std::span<double> out);
  Convention convention = nullptr;  // null if IEEE 754 decides every case
};

template <class Lambda, class Real, std::size_t... kIndex>
Real applied(const Operands<Real>& operands) {
  return Lambda()(operands[kIndex]...);
}

template <class Lambda, std::size_t... kIndex>
void applied_to_all(const Operands<Stream>& operands, std::span<double> out) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = Lambda()(operands[kIndex].values[i & operands[kIndex].mask]...);
  }
}

// Tracked's operators are worth their cost only when inlined into one body.
template <class Lambda, std::size_t... kIndex>
[[gnu::flatten]] Tracked applied_inline(const Operands<Tracked>& operands) {
  return Lambda()(operands[kIndex]...);
}

// `Lambda` is generic, captures nothing, and takes one argument for each parameter.
template <std::size_t kCount, class Lambda>
Definition define(const Parameter (&parameters)[kCount], Lambda /*expression*/,
                  Convention convention = nullptr) {
  static_assert(kCount <= kMostOperands);
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return Definition{{parameters[kIndex]...},
                      {applied<Lambda, double, kIndex...>, applied<Lambda, Ball, kIndex...>,
                       applied<Lambda, Mpfr, kIndex...>, applied_inline<Lambda, kIndex...>},
                      applied_to_all<Lambda, kIndex...>,
                      convention};
  }(std::make_index_sequence<kCount>());
}

template <class Real>
Real minimum(const Real& a, const std::type_identity_t<Real>& b) {
  return -maximum(-a, -b);
}

template <class Real>
Real magnitude(const Real& x) {
  return maximum(x, -x);
}

template <class Real>
Real clamped(const Real& x, const std::type_identity_t<Real>& low,
             const std::type_identity_t<Real>& high) {
  return minimum(maximum(x, low), high);
}

using Definitions = std::map<std::string_view, Definition>;

void define_arithmetic(Definitions& definitions);
void define_activations(Definitions& definitions);

}  // namespace samebits::pointwise
