// What the commands print. Each string ends in a newline. Each *_json is one object with top-level
// `verdict` and `cause`; each *_text but case_details_text fits one screen unless it is verbose.
#pragma once

#include <string>

#include "reports/compare/known.h"
#include "reports/gate/gate.h"
#include "reports/report.h"

namespace samebits {

struct ViewOptions {
  std::string program = "samebits";  // starts each rerun command
  bool verbose = false;              // leave nothing out
  bool colour = false;
};

std::string run_text(const Report& report, const KnownFindings& known, const ViewOptions& options);
std::string run_json(const Report& report, const KnownFindings& known, const ViewOptions& options);

std::string merge_text(const Report& report, const KnownFindings& known,
                       const ViewOptions& options);
std::string merge_json(const Report& report, const KnownFindings& known,
                       const ViewOptions& options);

// Of a report that is one audit. Under `strict`, `unproven` fails too.
std::string audit_text(const Report& report, const KnownFindings& known, bool strict,
                       const ViewOptions& options);
std::string audit_json(const Report& report, const KnownFindings& known, bool strict,
                       const ViewOptions& options);

// `gate` is what check() made of `report`.
std::string check_text(const Report& report, const Gate& gate, const ViewOptions& options);
std::string check_json(const Report& report, const Gate& gate, const ViewOptions& options);
std::string check_junit(const Report& report, const Gate& gate, const ViewOptions& options);
std::string check_markdown(const Report& report, const Gate& gate, const ViewOptions& options);

// Every result of every case: verdict, hash, errors, worst element and error growth.
std::string case_details_text(const Report& report, const KnownFindings& known,
                              const ViewOptions& options);

}  // namespace samebits
