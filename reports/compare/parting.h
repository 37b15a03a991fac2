// Where the random draws of GPUs part, and why.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reports/compare/members.h"

namespace samebits {

struct Parting {
  std::uint64_t element = 0;      // the first, in memory order, that gets other random numbers
  std::vector<std::string> gpus;  // one name for each size of GPU, the smallest first
  std::string explanation;

  bool operator==(const Parting&) const = default;
};

// Among the members whose results are sound, and whose draws one CUDA layout reproduced when they
// ran. Nothing unless two of those are on GPUs for which that layout differs.
std::optional<Parting> parting_of(const std::vector<Member>& members);

}  // namespace samebits
