// What `samebits diff` prints and draws.
#pragma once

#include "diff/difference.h"
#include "record/trace_file.h"
#include "reports/views/views.h"

namespace samebits::diff {

using Traces = Both<const record::Trace*>;

// It fits one screen unless it is verbose.
std::string diff_text(const Outcome& outcome, const Traces& traces, const ViewOptions& options);
std::string diff_json(const Outcome& outcome, const Traces& traces, const ViewOptions& options);
std::string diff_page(const Outcome& outcome, const Traces& traces, const ViewOptions& options);

}  // namespace samebits::diff
