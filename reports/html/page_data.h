// The data from which a report's script draws the matrix, the charts and the machines.
#pragma once

#include <string>

#include "reports/compare/known.h"
#include "reports/report.h"
#include "reports/views/summary.h"
#include "reports/views/views.h"

namespace samebits {

// JSON, in which each string stands once. It takes `merged`, so as to free that comparison before
// it makes the next: a fleet's are large.
std::string page_data(const Report& report, const KnownFindings& known, Merged merged,
                      const ViewOptions& options);

}  // namespace samebits
