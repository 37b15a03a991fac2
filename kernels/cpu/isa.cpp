#include "kernels/cpu/isa.h"

#include "kernels/cpu/highway_targets.h"

#include <hwy/targets.h>

namespace samebits::cpu {

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas{
      {.name = "scalar", .target = HWY_SCALAR}, {.name = "sse4", .target = HWY_SSE4, .dated = true},
      {.name = "avx2", .target = HWY_AVX2},     {.name = "avx512", .target = HWY_AVX3},
      {.name = "sve", .target = HWY_SVE},       {.name = "neon", .target = HWY_NEON}};
  const std::int64_t usable = (hwy::SupportedTargets() & HWY_TARGETS) | HWY_SCALAR;
  std::erase_if(isas, [&](const Isa& isa) { return (isa.target & usable) == 0; });
  return isas;
}

}  // namespace samebits::cpu
