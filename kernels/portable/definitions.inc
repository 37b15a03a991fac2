// Every formula, for scalars and vectors alike.
//
// Included inside a namespace: once by definitions.h, and once for each SIMD target, because a
// function can use an instruction set only if it is defined where that set is switched on.

// Subtracting zero changes no value, not even -0.
template <class V>
SAMEBITS_FORMULA V splat(double x) {
  return static_cast<portable::LaneOf<V>>(x) - V{};
}

template <class V>
SAMEBITS_FORMULA auto is_nan(V x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

// NaN if either is, and b if they are equal. Processors' own instructions disagree about both.
template <class V>
SAMEBITS_FORMULA V maximum(V a, V b) {
  return is_nan(a) ? a : (a > b ? a : b);
}

#include "kernels/portable/functions.inc"
// The formulas use those functions.
#include "kernels/portable/formulas.inc"
// And these use both.
#include "kernels/portable/activations.inc"
#include "kernels/portable/losses.inc"

// Apply<Formula::name>::to(inputs) calls the function of that name.
template <portable::Formula kFormula>
struct Apply;

#define SAMEBITS_APPLY(name, inputs, evaluation)   \
  template <>                                      \
  struct Apply<portable::Formula::name> {          \
    template <class... V>                          \
    SAMEBITS_FORMULA static auto to(V... values) { \
      return name(values...);                      \
    }                                              \
  };
SAMEBITS_FORMULAS(SAMEBITS_APPLY)
#undef SAMEBITS_APPLY

template <portable::Formula kFormula, class V, std::size_t... kInput>
SAMEBITS_FORMULA V apply(const V* inputs, std::index_sequence<kInput...> /*all*/) {
  return Apply<kFormula>::to(inputs[kInput]...);
}

// What one term adds to a sum (sum.h).
template <portable::Terms kTerms, class V>
SAMEBITS_FORMULA V term_of(V value, V factor, V centre) {
  if constexpr (kTerms == portable::Terms::products) return value * factor;
  if constexpr (kTerms == portable::Terms::deviations) return squared_error(value, centre);
  return value;
}

template <portable::Terms kTerms, class V>
SAMEBITS_FORMULA V no_term() {
  return kTerms == portable::Terms::largest ? splat<V>(-kInfinity) : V{};
}

template <portable::Terms kTerms, class V>
SAMEBITS_FORMULA V combine(V total, V term) {
  if constexpr (kTerms == portable::Terms::largest) return maximum(total, term);
  return total + term;
}

template <class V>
SAMEBITS_FORMULA void adam_formula(const portable::AdamScalars& s, V g, V& p, V& m, V& v,
                                   V& v_max) {
  // Skipped at zero, where an infinite parameter would otherwise spoil the moments.
  if (s.decay != 0) g += splat<V>(s.decay) * p;
  m = (splat<V>(s.beta1) * m) + (splat<V>(1 - s.beta1) * g);
  v = (splat<V>(s.beta2) * v) + ((splat<V>(1 - s.beta2) * g) * g);
  v_max = s.amsgrad ? maximum(v, v_max) : v;
  const V denominator = (root(v_max) / splat<V>(s.root_correction)) + splat<V>(s.eps);
  p = (splat<V>(s.shrink) * p) - (splat<V>(s.step_size) * (m / denominator));
}
