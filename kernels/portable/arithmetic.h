// The IEEE basic operations, each rounded once to nearest, on the host and on a CUDA device.
//
// nvcc compiles this header and those that define a task (task.h), so they keep to C++17 and use
// nothing from core/.
//
// The build forbids contraction and flushing for every compiler, so operators round as written.
// Formulas are templates on a type V: float, double, or a vector of either (kernels/cpu/packs.inc),
// which has the same operators and its own overloads of the functions here.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define SAMEBITS_PORTABLE __host__ __device__
#else
#define SAMEBITS_PORTABLE
#endif

// A call would spill every vector register.
#define SAMEBITS_FORMULA SAMEBITS_PORTABLE inline __attribute__((always_inline))

namespace samebits::portable {

template <class To, class From>
SAMEBITS_PORTABLE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to{};
  memcpy(&to, &from, sizeof to);
  return to;
}

// a * b + c, rounded once.
SAMEBITS_FORMULA float fused(float a, float b, float c) { return std::fma(a, b, c); }
SAMEBITS_FORMULA double fused(double a, double b, double c) { return std::fma(a, b, c); }
SAMEBITS_FORMULA float root(float x) { return std::sqrt(x); }
SAMEBITS_FORMULA double root(double x) { return std::sqrt(x); }
SAMEBITS_FORMULA float whole_part(float x) { return std::trunc(x); }
SAMEBITS_FORMULA double whole_part(double x) { return std::trunc(x); }
SAMEBITS_FORMULA std::uint64_t bits_of(double x) { return bits_as<std::uint64_t>(x); }
SAMEBITS_FORMULA double double_of(std::uint64_t bits) { return bits_as<double>(bits); }

// C's fmod, by long division, in which every step is exact. CUDA's own divides approximately.
SAMEBITS_PORTABLE inline double leftover(double a, double b) {
  double rest = std::fabs(a);
  const double unit = std::fabs(b);
  if (!(rest < __builtin_huge_val() && unit > 0)) return __builtin_nan("");
  double step = unit;
  while (2 * step <= rest) step *= 2;
  for (; rest >= unit; step /= 2) {
    if (rest >= step) rest -= step;
  }
  return std::copysign(rest, a);
}

SAMEBITS_FORMULA float leftover(float a, float b) {
  return static_cast<float>(leftover(double{a}, double{b}));
}

template <class V, class = void>
struct Lane {
  using Type = V;
};

template <class V>
struct Lane<V, std::void_t<decltype(V{}[0])>> {
  using Type = std::decay_t<decltype(V{}[0])>;
};

// float or double
template <class V>
using LaneOf = typename Lane<V>::Type;

template <class T>
SAMEBITS_PORTABLE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

// How many pieces of `size` cover `count`.
template <class T>
SAMEBITS_PORTABLE constexpr T pieces(T count, T size) {
  return (count + size - 1) / size;
}

}  // namespace samebits::portable
