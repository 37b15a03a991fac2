// The documented errors of elementary functions, in ULPs of the working format from the true value.
//
// CUDA's figures (C++ Programming Guide, mathematical functions) count from the correctly rounded
// value, and so gain 0.5 here. SLEEF's u10 functions and MKL's high-accuracy ones are within 1.
#pragma once

namespace samebits {

// MKL's is not correctly rounded.
inline constexpr double kSqrtUlps = 1;
// CUDA's rsqrt, exp, tanh and erf.
inline constexpr double kFunctionUlps = 2.5;
// CUDA's.
inline constexpr double kDoubleLogUlps = 1.5;
// NumPy's vectorised log, over all floats (loops_exponent_log.dispatch.c.src). CUDA's __logf has 3.
inline constexpr double kFloatLogUlps = 3.83;

// SLEEF's u35 functions, which ATen's vectors use.
inline constexpr double kSineUlps = 3.5;
// CUDA's powf.
inline constexpr double kPowUlps = 4.5;

// CUDA's __expf, which is exp2(x * log2(e)).
constexpr double fast_exp_ulps(double magnitude) { return kFunctionUlps + (1.173 * magnitude); }
// ATen's exp_u20, which kernels use inside softmax.
inline constexpr double kInnerExpUlps = 20;

// ATen's vectorised float erf is 1 - t P(t) exp(-x^2) with t = 1 / (1 + 0.3275911 |x|), which has
// an absolute error only: 1.5e-7 (Abramowitz and Stegun 7.1.26), plus rounding. P's coefficients
// have magnitudes that sum to 4.5 (4.5u); its four steps have results below 1.5 (6u); t is off by
// 2u where t P(t) has a slope below 3.5 (7u); the exponential, its argument and the two last
// products add 5u.
inline constexpr double kFloatErfError = 1.5e-7 + (22.5 * 0x1p-24);

// A sigmoid's error is absolute, since it may be formed as (1 + tanh(x / 2)) / 2: 2.5u from tanh
// and u from the sum. As 1 / (1 + e^-x), the exponential's relative error 2u (2.5 + 1.173 |x|)
// meets a slope s (1 - s) <= min(1/4, 0.23 / |x|), for 1.8u; a sum and a 2-ULP quotient add 5u.
inline constexpr double kSigmoidRoundings = 7;

}  // namespace samebits
