// The parts that several terminal views share. A section refers to the arguments it was made from.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reports/compare/findings.h"
#include "reports/ruling.h"
#include "reports/views/screen.h"
#include "reports/views/summary.h"

namespace samebits {

// finding_words.cpp

// "bug (dropped-term)", "requested precision (tf32)", "crash"
std::string title_of(const Ruling& ruling);
// "out[3]: got 1.5, true value 1.25, allowance 1e-07 (error 0.25)"
std::string element_text(const Element& element);
// "bug (overflow) in sum, by bound: DETAIL"
std::string judgement_text(const Judgement& judgement);
// "known finding NAME", "known in torch 2.6 to 2.16 as NAME, but new in this version", or nothing.
std::string known_note(const Finding& finding);

// "bug in sum", "missing label"
std::string subject_of(const Finding& finding);
// "CASE on BACKEND", as far as it has them; for an audit's, its place in the program.
std::string where_text(const Finding& finding);
// Its detail and its worst element.
std::string evidence_of(const Finding& finding);
// The command that shows it again, or nothing.
std::string rerun_text(const Finding& finding, const ViewOptions& options);

// audit_view.cpp

// A row for each audit.
Section audits_section(const Report& report, const ViewOptions& options);

// finding_sections.cpp

// Whether it is an untested GPU or an absent machine.
bool has_own_section(const Finding* finding);

using Fold = std::vector<const Finding*>;  // never empty
// By subject, the gravest and most frequent first.
std::vector<Fold> folds_of(const std::vector<Finding>& findings);
// "12 results in 3 cases on 2 machines"
std::string extent_of(const Fold& fold);

// Gives a further line for a finding, or nothing.
using Context = std::function<std::string(const Finding&)>;
// In full, with a command that reruns each. Untested GPUs and absent machines have own sections.
Section findings_section(const std::vector<Finding>& findings, const Report& report,
                         const ViewOptions& options, const Context& context = {});
// Those that fail nothing, a line for each kind or known entry, under a heading that counts them.
Section tolerated_section(const std::vector<Finding>& findings, const Report& report,
                          const ViewOptions& options);
Section tolerated_section(const Gate& gate, const Report& report, const ViewOptions& options);

// absent_section.cpp

// The answer, after a sentence that counts the machines without a report, if there are any.
Line with_absence(Line answer, const Report& report);
// Those machines, by reason.
Section absent_section(const Report& report, const ViewOptions& options);

// cause_section.cpp

std::string parting_text(const Parting& parting);
// "torch-cpu/avx2/t1 on a"
std::string place_text(const Member& member, const std::vector<std::string>& names);
// "here is torch-cpu/avx2/t1 on a, there is torch-cpu/avx2/t2 on b"
std::string sides_text(const Explanation& explanation, const std::vector<std::string>& names);
Section causes_section(const Causes& causes, const Report& report, const ViewOptions& options);

// sections.cpp

// "PyTorch 2.14.1 (MKL 2026.1), AMD EPYC, x86_64, 2 cores"
std::string description_of(const RunRecord& run);

Section answer_section(const Line& answer, const ViewOptions& options);
Section gpu_section(const Report& report, const ViewOptions& options);
Section machines_section(const Report& report, const ViewOptions& options);
Section skips_section(const Report& report, const ViewOptions& options);

// The headings under which a tally has a count, and a tally's cells under those.
std::vector<std::string> headings_in(const Tally& tally);
void append_counts(Row& row, const Tally& tally, const std::vector<std::string>& headings);
std::string factors_text(const std::vector<Factors>& sets);
Line more_line(std::size_t hidden, std::string_view noun);

}  // namespace samebits
