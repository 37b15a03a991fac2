// Compares one Part of each trace.
#pragma once

#include "diff/difference.h"
#include "record/trace_file.h"

namespace samebits::diff {

struct Side {
  const record::Trace* trace;
  const record::StoredPart* part;
};

// It has one Compared. Every `process` in it is left empty.
Outcome compare_parts(const Both<Side>& sides);

}  // namespace samebits::diff
