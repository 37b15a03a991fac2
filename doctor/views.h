// What `samebits doctor` prints. Each string ends in a newline.
#pragma once

#include "doctor/diagnosis.h"
#include "reports/views/views.h"

namespace samebits::doctor {

std::string diagnosis_text(const Diagnosis& diagnosis, const ViewOptions& options);
std::string diagnosis_json(const Diagnosis& diagnosis);

}  // namespace samebits::doctor
