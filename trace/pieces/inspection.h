// Judges one call of a rule, of any size. Every piece is screened in float64, and every finding
// comes from the exact truth of a suspect one.
#pragma once

#include "reference/screen.h"
#include "trace/pieces/tiling.h"
#include "verdict/expectation.h"

namespace samebits {

struct InspectionOptions {
  Expectation::Role role = Expectation::Role::call;
  // A cleared piece is judged exactly as well, as a check on the screen.
  bool rechecks = false;
  std::uint64_t turn = 0;  // moves the sample of a huge result
  // Asked only about a result that needs explaining. Either may be empty.
  std::function<Description()> description;
  Traits measured;
};

struct Inspection {
  Judgement judgement;  // the gravest; its worst element counts within the whole
  Errors errors;
  std::size_t judged = 0;  // elements of the outputs
  Screening::Worst worst;  // of all that was screened
  // No allowance is as wide as its output's range, and some element is clearly away from zero.
  bool can_fail = false;
};

Inspection inspect(const Piece& whole, const InspectionOptions& options);

// The first of the gravest that no other accounts for, one that names a cause before one that does
// not. `exact` if there is none.
Judgement root_of(std::vector<Judgement> judgements);

}  // namespace samebits
