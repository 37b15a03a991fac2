#include "kernels/cpu/isa.h"

#include "core/error.h"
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

Isa isa_named(std::string_view name) {
  std::string names;
  const std::vector<Isa> isas = supported_isas();
  for (const Isa& isa : isas) {
    if (isa.name == name || (name.empty() && &isa == &isas.back())) return isa;
    names += (names.empty() ? "" : ", ") + std::string(isa.name);
  }
  throw Error("this processor has no instruction set '" + std::string(name) + "', only " + names);
}

}  // namespace samebits::cpu
