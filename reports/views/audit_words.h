// What an audit has to say, in words that the terminal, the page and CI's files share.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "reports/compare/findings.h"
#include "reports/views/screen.h"

namespace samebits {

// "train.py:12, in encoder.norm (LayerNorm), backward (NativeLayerNormBackward0)"
std::string site_text(const CallSite& site);
// The same with the step, and the device unless it is the CPU.
std::string origin_text(const AuditFinding& finding);
// "self: float32 4x6, strides (1, 4); dim=[0]"
std::string operands_text(const AuditFinding& finding);
// Where else it was met, what is known of it, and why no script was saved. None is empty.
std::vector<std::string> further_notes(const Finding& finding, std::size_t most_sites);

// "1,000 of 1,012 judged operations in 2 audits are exact or only rounded."
std::string audited_text(const Report& report);
// Of a report with one audit.
Line audit_answer(const Report& report, const std::vector<Finding>& findings, bool strict);

// The shares of the judged calls under each kind of evidence, below a row of headings.
std::vector<Row> evidence_rows(const AuditRecord& audit);
// All that keeps the audit from speaking for every element of every operation.
Lines limit_notes(const AuditRecord& audit, std::size_t most_names);

}  // namespace samebits
