// The portable scopes that are open in this process. The newest one's settings hold.
#pragma once

#include "kernels/cpu/loops.h"
#include "portable/journal.h"

namespace samebits::portable {

struct Scope {
  bool allows_gaps = false;
  std::string isa;  // empty for $SAMEBITS_ISA, or else the best
  Journal journal;
};

// The scope must live until it is closed. Throws Error if this processor lacks its instruction set.
void open_scope(Scope& scope);
void close_scope(Scope& scope);
// Opens the scope of the `samebits portable` that started this process, for good.
void join_command();

const cpu::Loops& current_loops();
// Notes the gap in each open scope. Returns the error that stops the run, or nothing.
std::string meet_gap(Gap gap);

}  // namespace samebits::portable
