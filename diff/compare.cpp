#include "diff/compare.h"

#include "core/error.h"
#include "diff/part_comparison.h"

namespace samebits::diff {

Outcome compare_traces(const record::Trace& a, const record::Trace& b) {
  if (a.parts.empty() || b.parts.empty()) throw Error("a trace holds no step");
  return compare_parts({Side{&a, &a.parts.front()}, Side{&b, &b.parts.front()}});
}

}  // namespace samebits::diff
