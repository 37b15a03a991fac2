// A report as text. docs/reports.md describes it.
#pragma once

#include <string>

#include "core/files.h"
#include "reports/report.h"

namespace samebits {

void write_report(const Report& report, const TextSink& sink);

// A run's part of that text, up to its cases.
std::string run_head_text(const RunRecord& run);

}  // namespace samebits
