// The parts of a report, from their JSON forms.
#pragma once

#include <cstddef>
#include <vector>

#include "reports/file/json_reader.h"
#include "reports/report.h"

namespace samebits {

Judgement read_judgement(const JsonNode& node);
BackendRecord read_backend(const JsonNode& node);
// Without its cases.
RunRecord read_run(const JsonNode& node);
Absentee read_absentee(const JsonNode& node);
CaseRecord read_case(const JsonNode& node);

// The lists under "shared", where a case's results are positions in the other two.
SharedList<std::string> read_backend_list(const JsonNode& node);
Outcome read_shared_outcome(const JsonNode& node);

struct SharedCase {
  struct Positions {
    std::size_t backends = 0;
    std::size_t outcome = 0;
  };
  CaseRecord record;  // without results
  std::vector<Positions> results;
};
SharedCase read_shared_case(const JsonNode& node);

// audit_reader.cpp

CallSite read_call_site(const JsonNode& node);
AuditFinding read_audit_finding(const JsonNode& node);
AuditRecord read_audit(const JsonNode& node, const std::vector<BackendRecord>& backends);

}  // namespace samebits
