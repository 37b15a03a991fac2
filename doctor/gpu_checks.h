#pragma once

#include "doctor/diagnosis.h"
#include "suites/record.h"

namespace samebits::doctor {

// NVIDIA's driver, each kind of GPU, and cuBLAS.
Checks gpu_checks(const RunRecord& run, const std::optional<std::string>& python);

}  // namespace samebits::doctor
