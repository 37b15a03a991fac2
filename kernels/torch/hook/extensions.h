#pragma once

#include <string>
#include <vector>

namespace samebits::hook {

// The loaded libraries whose kernels Python calls without PyTorch's dispatcher: Triton's launchers,
// and extension modules that take tensors. Whether they were called is not known.
std::vector<std::string> loaded_extensions();

}  // namespace samebits::hook
