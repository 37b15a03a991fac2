// How the command's settings reach its processes.
#pragma once

#include "kernels/cpu/isa.h"
#include "kernels/torch/adapter/isa.h"

namespace samebits::portable {

inline constexpr const char* kFolderVariable = "SAMEBITS_PORTABLE";
inline constexpr const char* kGapsVariable = "SAMEBITS_PORTABLE_GAPS";
inline constexpr const char* kGapsAllowed = "allowed";
// This one is also the user's to set.
inline constexpr const char* kIsaVariable = "SAMEBITS_ISA";

// The one that is asked for, or else the variable's, or else the best. Throws Error if it is
// absent.
inline std::string isa_for(const std::string& asked) {
  return std::string(cpu::isa_named(asked.empty() ? adapter::variable(kIsaVariable) : asked).name);
}

}  // namespace samebits::portable
