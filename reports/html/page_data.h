// The data from which a report's script draws the matrix, the charts and the machines.
#pragma once

#include <string>

#include "reports/compare/known.h"
#include "reports/report.h"
#include "reports/views/summary.h"
#include "reports/views/views.h"

namespace samebits {

struct PageData {
  std::string json;  // each string stands once in it
  Merged
      merged;  // made on the way, since comparing a fleet is slow; its ruling leaves findings out
};

PageData page_data(const Report& report, const KnownFindings& known, const ViewOptions& options);

}  // namespace samebits
