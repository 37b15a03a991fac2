// What --html writes: one page that needs no other file. docs/page.md describes it.
#pragma once

#include <string>
#include <vector>

#include "reports/views/views.h"

namespace samebits {

struct PageOptions {
  ViewOptions view;
  std::vector<const Report*> earlier;  // only for the history
};

std::string run_page(const Report& report, const KnownFindings& known, const PageOptions& options);
std::string audit_page(const Report& report, const KnownFindings& known, bool strict,
                       const PageOptions& options);
std::string merge_page(const Report& report, const KnownFindings& known,
                       const PageOptions& options);
// `gate` is what check() made of `report`.
std::string check_page(const Report& report, const KnownFindings& known, const Gate& gate,
                       const PageOptions& options);

}  // namespace samebits
