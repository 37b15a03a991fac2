// The wording that the terminal and the page share.
#pragma once

#include "diff/views/views.h"
#include "reports/views/screen.h"

namespace samebits::diff {

Line answer_of(const Outcome& outcome);
// "a.trace: 100 steps of python train.py, on gpu-7"
std::string trace_text(const record::Trace& trace);
// A sentence for each side whose GPU was simulated.
std::vector<std::string> simulation_texts(const Traces& traces);
// "state (schedule)"
std::string verdict_text(const Difference& difference);
Tone tone_of(const Difference& difference);
// "rank 1, step 51 of A and 1 of B"
std::string when_text(const Difference& difference);
// "aten::addmm, fc.weight and 3 more, at train.py:12 in fc (Linear)"
std::string where_text(const Difference& difference, std::size_t most_names);
// With the program named as the user started it.
std::string command_text(const std::string& command, const ViewOptions& options);
inline constexpr const char* kPortableOffer = "For the same bits on every machine, in float32:";
// The runs' commands under `samebits portable`, if that would end the gravest difference.
std::vector<std::string> portable_commands(const Outcome& outcome, const Traces& traces,
                                           const ViewOptions& options);
// How the runs were lined up, what was compared and judged, and how far they drifted.
std::vector<std::string> coverage_texts(const Outcome& outcome);
std::string aside_text(const Aside& aside);

}  // namespace samebits::diff
