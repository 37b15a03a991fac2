// How a page words and marks the verdict of a result or a split.
#pragma once

#include <string>
#include <string_view>

#include "reports/compare/known.h"
#include "reports/ruling.h"
#include "reports/views/screen.h"
#include "suites/record.h"

namespace samebits {

struct Standing {
  Ruling ruling;
  Ruling without_known;

  // One of kHeadings.
  [[nodiscard]] std::string_view heading() const;
  // "rounding (order)", "known bug (overflow)"
  [[nodiscard]] std::string title() const;
  // Bad for a fault; a warning for what is known, requested or unproven; else plain.
  [[nodiscard]] Tone tone() const;
};

// Whether it is exact or only rounded, which does not depend on the backend.
bool is_sound(const Outcome& outcome);

// Of an outcome that is not `unsupported`.
Standing standing_of(const CaseRecord& record, const BackendRecord& backend, const Outcome& outcome,
                     const KnownFindings& known);

}  // namespace samebits
