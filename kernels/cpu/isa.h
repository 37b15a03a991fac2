#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace samebits::cpu {

struct Isa {
  std::string_view name;
  std::int64_t target = 0;  // Highway's
  bool dated = false;       // worth a backend only where nothing better exists
};

// Those that were compiled and that this processor has, from "scalar" to the best.
std::vector<Isa> supported_isas();
// By its name, or the best if that is empty. Throws Error if this processor lacks it.
Isa isa_named(std::string_view name);

}  // namespace samebits::cpu
