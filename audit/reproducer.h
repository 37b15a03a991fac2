// A finding as a folder that anyone with PyTorch can run: its inputs, and a script.
#pragma once

#include <filesystem>
#include <string>

#include "core/operator_call.h"
#include "verdict/verdict.h"

namespace samebits::audit {

struct Fault {
  OperatorCall call;
  Results results;
  Judgement judgement;
  Description description;  // as the switches stood
};

// Makes a new folder under `parent`, and returns the script's path from there. Throws, and leaves
// no such folder, if the tensors are too large or cannot be written.
std::string save_reproducer(const std::filesystem::path& parent, Fault fault);

}  // namespace samebits::audit
