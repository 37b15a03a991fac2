// The Python that repeats a fault. It needs PyTorch alone, and names nothing of the user's.
#pragma once

#include <string>

#include "audit/reproducer.h"

namespace samebits::audit {

inline constexpr const char* kTensorsFile = "inputs.safetensors";

struct Script {
  std::string text;
  Tensors tensors;  // what it expects in kTensorsFile, beside itself
};

Script script_of(const Fault& fault);

}  // namespace samebits::audit
