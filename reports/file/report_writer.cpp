#include "reports/file/report_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include "reports/file/json_writer.h"

namespace samebits {
namespace {

// One item a line, so that two reports can be compared with diff.
template <class Value, class ToJson>
void write_list(const TextSink& sink, std::string_view field, const std::vector<Value>& values,
                ToJson to_json) {
  sink(fmt::format("\"{}\":[", field));
  for (const Value& value : values) {
    sink(&value == values.data() ? "\n" : ",\n");
    sink(json_line(to_json(value)));
  }
  sink("\n]");
}

// Numbers values in the order in which they first appear.
template <class Value>
struct Table {
  std::vector<const Value*> values;
  std::unordered_map<const Value*, std::size_t> positions;

  void add(const Value* value) {
    if (positions.try_emplace(value, values.size()).second) values.push_back(value);
  }
};

class SharedTables {
 public:
  explicit SharedTables(const Report& report) {
    for (const RunRecord& run : report.runs) {
      for (const CaseRecord& record : run.cases) cases_.add(&record);
    }
    for (const CaseRecord* record : cases_.values) {
      for (const Result& result : record->results) {
        backends_.add(result.backends.get());
        outcomes_.add(result.outcome.get());
      }
    }
  }

  void write(const TextSink& sink) const {
    sink("\"shared\":{");
    write_list(sink, "backends", backends_.values,
               [](const std::vector<std::string>* names) { return OrderedJson(*names); });
    sink(",\n");
    write_list(sink, "outcomes", outcomes_.values,
               [](const Outcome* outcome) { return json_of(*outcome); });
    sink(",\n");
    write_list(sink, "cases", cases_.values, [this](const CaseRecord* record) {
      return case_json(*record, results_of(*record));
    });
    sink("},\n");
  }

  void write_cases(const TextSink& sink, const RunRecord& run) const {
    std::vector<std::size_t> positions;
    positions.reserve(run.cases.size());
    for (const CaseRecord& record : run.cases) positions.push_back(cases_.positions.at(&record));
    sink(fmt::format("\"cases\":[{}]", fmt::join(positions, ",")));
  }

 private:
  [[nodiscard]] OrderedJson results_of(const CaseRecord& record) const {
    OrderedJson results = OrderedJson::array();
    for (const Result& result : record.results) {
      OrderedJson& object = results.emplace_back();
      object["backends"] = backends_.positions.at(result.backends.get());
      object["outcome"] = outcomes_.positions.at(result.outcome.get());
    }
    return results;
  }

  Table<CaseRecord> cases_;
  Table<std::vector<std::string>> backends_;
  Table<Outcome> outcomes_;
};

void write_runs(const Report& report, const TextSink& sink) {
  std::optional<SharedTables> tables;
  if (is_large(report)) tables.emplace(report).write(sink);
  sink("\"runs\":[");
  for (const RunRecord& run : report.runs) {
    if (&run != report.runs.data()) sink(",");
    sink(run_head_text(run));
    if (tables) {
      tables->write_cases(sink, run);
    } else {
      write_list(sink, "cases", run.cases, [](const CaseRecord& one) { return json_of(one); });
    }
    sink("}");
  }
  sink("]");
}

}  // namespace

std::string run_head_text(const RunRecord& run) {
  std::string text = "{\n";
  OrderedJson head = json_of(run);
  for (auto& [field, value] : head.get_ref<OrderedJson::object_t&>()) {
    text += fmt::format("\"{}\":{},\n", field, json_line(std::move(value)));
  }
  const TextSink sink = [&text](std::string_view piece) { text += piece; };
  const auto plainly = [](const auto& value) { return json_of(value); };
  write_list(sink, "backends", run.backends, plainly);
  if (run.audit) {
    text += ",\n\"audit\":" + json_line(json_of(*run.audit));
    text.back() = ',';  // in place of the closing brace
    write_list(sink, "operators", run.audit->operators, plainly);
    text += ",\n";
    write_list(sink, "findings", run.audit->findings, plainly);
    text += '}';
  }
  return text + ",\n";
}

void write_report(const Report& report, const TextSink& sink) {
  sink(fmt::format(R"({{"format":"{}","version":{},)", kReportFormat, kReportVersion));
  write_runs(report, sink);
  if (!report.absent.empty()) {
    sink(",\n");
    write_list(sink, "absent", report.absent, [](const Absentee& one) { return json_of(one); });
  }
  if (report.runs.size() > 1) {
    std::vector<Split> splits = compare(report, {}).cases;
    std::erase_if(splits, [](const Split& split) { return split.unremarkable(); });
    sink(",\n\"comparison\":{");
    write_list(sink, "splits", splits, [&](const Split& split) { return json_of(split, report); });
    sink("}");
  }
  sink("}\n");
}

}  // namespace samebits
