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
// Without its backends and cases.
OrderedJson json_of(const RunRecord& run);

template <class Value>
OrderedJson json_of(const std::vector<Value>& values) {
  OrderedJson list = OrderedJson::array();
  for (const Value& value : values) list.push_back(json_of(value));
  return list;
}

// On one line, in ASCII. Spells out infinities, NaNs and bytes that are not UTF-8.
std::string json_line(OrderedJson value);

}  // namespace samebits
