// A call as a report keeps it, and as Python spells it.
#pragma once

#include <functional>
#include <string>

#include "suites/audit_record.h"
#include "trace/examination.h"

namespace samebits::audit {

// Without its backend, and without the tensors' `largest` and `finite`.
AuditFinding record_of(const OperatorCall& call, const Place& place, const Examination& found);
// Reads every element for those two.
void measure_tensors(const OperatorCall& call, AuditFinding& finding);

// The result that holds the worst element, if the judgement has one.
std::optional<Ref> worst_result(const Judgement& judgement);

using OperandText = std::function<std::string(std::optional<std::size_t> item, const Operand&)>;
std::string python_text(const Value& value, const OperandText& operand_text = {});

}  // namespace samebits::audit
