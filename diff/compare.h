#pragma once

#include "diff/difference.h"
#include "record/trace_file.h"

namespace samebits::diff {

// Pairs the traces' processes and trials, compares each pair, and keeps the roots among them all.
Outcome compare_traces(const record::Trace& a, const record::Trace& b);

}  // namespace samebits::diff
