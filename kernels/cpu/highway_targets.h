// Which targets Highway compiles. Include this before any of its headers.
#pragma once

// Also those below the compiler's baseline: scalar code on aarch64, for one.
#define HWY_COMPILE_ALL_ATTAINABLE
// One lane in the fallback, where Highway would otherwise emulate four.
#define HWY_BROKEN_EMU128 1
#define HWY_DISABLED_TARGETS (~(HWY_SCALAR | HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_NEON | HWY_SVE))

// The address of the function of that name that was compiled for a target, or null. Unlike
// Highway's own dispatch, it changes nothing that other threads see.
#define SAMEBITS_COMPILED_FOR(target, name)                 \
  [&]() -> decltype(HWY_CHOOSE_FALLBACK(name)) {            \
    if ((target) == HWY_SSE4) return HWY_CHOOSE_SSE4(name); \
    if ((target) == HWY_AVX2) return HWY_CHOOSE_AVX2(name); \
    if ((target) == HWY_AVX3) return HWY_CHOOSE_AVX3(name); \
    if ((target) == HWY_NEON) return HWY_CHOOSE_NEON(name); \
    if ((target) == HWY_SVE) return HWY_CHOOSE_SVE(name);   \
    return HWY_CHOOSE_FALLBACK(name);                       \
  }()
