// Apart from the rest of core/serve.h, since the hook needs only this.
#include <limits>

#include "core/serve.h"

namespace samebits {
namespace {

std::string rounding_mode() {
  const volatile float one = 1;
  const volatile float three_quarters_ulp = 0x1.8p-24F;
  const bool up = one + three_quarters_ulp > 1;
  const bool down = -one - three_quarters_ulp < -1;
  if (up) return down ? "nearest" : "upward";
  return down ? "downward" : "toward-zero";
}

}  // namespace

Facts floating_point_switches() {
  const volatile float least_normal = std::numeric_limits<float>::min();
  const volatile float half = least_normal / 2;
  return {{"flush_to_zero", half * 2 == least_normal ? "off" : "on"},
          {"rounding_mode", rounding_mode()}};
}

}  // namespace samebits
