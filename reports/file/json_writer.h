// The JSON forms that the report file and the --json views share.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "reports/compare/compare.h"
#include "suites/record.h"

namespace samebits {

using OrderedJson = nlohmann::ordered_json;

// Leaves out empty text.
void put_text(OrderedJson& object, const char* field, const std::string& text);

OrderedJson facts_json(const Facts& facts);
OrderedJson json_of(const Judgement& judgement);
OrderedJson json_of(const Gpu& gpu);
OrderedJson json_of(const Skip& skip);
OrderedJson json_of(const Absentee& absentee);
OrderedJson json_of(const Outcome& outcome);
OrderedJson json_of(const CaseRecord& record);
// With these in place of its results.
OrderedJson case_json(const CaseRecord& record, OrderedJson results);
OrderedJson json_of(const BackendRecord& backend);
OrderedJson json_of(const Explanation& explanation);
OrderedJson json_of(const Split& split, const Report& report);
// Without its backends, cases and audit.
OrderedJson json_of(const RunRecord& run);

// audit_writer.cpp

OrderedJson json_of(const CallSite& site);
OrderedJson json_of(const AuditedTensor& tensor);
OrderedJson json_of(const AuditFinding& finding);
OrderedJson json_of(const CallCounts& calls);
OrderedJson json_of(const AuditedOperator& op);
OrderedJson json_of(const Unseen& unseen);
// Without its operators and findings.
OrderedJson json_of(const AuditRecord& audit);

template <class Value>
OrderedJson json_of(const std::vector<Value>& values) {
  OrderedJson list = OrderedJson::array();
  for (const Value& value : values) list.push_back(json_of(value));
  return list;
}

// On one line, in ASCII. Spells out infinities, NaNs and bytes that are not UTF-8.
std::string json_line(OrderedJson value);

}  // namespace samebits
