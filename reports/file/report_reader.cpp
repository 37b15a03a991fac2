#include <fmt/format.h>

#include <map>
#include <set>

#include "core/error.h"
#include "reports/file/json_reader.h"
#include "reports/names.h"
#include "reports/report.h"

namespace samebits {
namespace {

Element read_element(const JsonNode& node) {
  node.allow_only({"output", "index", "got", "truth", "float64", "error", "allowance"});
  return {.output = node.at("output").text(),
          .index = node.at("index").count(),
          .got = node.at("got").number(),
          .truth = node.at("truth").number(),
          .float64 = node.at("float64").number(),
          .error = node.at("error").number(),
          .allowance = node.at("allowance").number()};
}

Judgement read_judgement(const JsonNode& node) {
  node.allow_only(
      {"operation", "verdict", "cause", "evidence", "requested_by", "detail", "worst", "measured"});
  Judgement judgement;
  judgement.operation = node.at("operation").text();
  judgement.verdict = node.at("verdict").word(verdict_named, "verdict");
  judgement.cause = node.optional_text("cause");
  judgement.evidence = node.at("evidence").word(evidence_named, "evidence");
  judgement.requested_by = node.optional_text("requested_by");
  judgement.detail = node.optional_text("detail");
  if (node.has("worst")) judgement.worst = read_element(node.at("worst"));
  if (node.has("measured")) judgement.measured = node.at("measured").facts();
  return judgement;
}

Errors read_errors(const JsonNode& node) {
  node.allow_only({"reference", "reference_ulps", "float64", "float64_ulps"});
  return {.reference = node.at("reference").number(),
          .reference_ulps = node.at("reference_ulps").number(),
          .float64 = node.at("float64").number(),
          .float64_ulps = node.at("float64_ulps").number()};
}

GrowthPoint read_growth_point(const JsonNode& node) {
  node.allow_only({"step", "loss", "from_float64", "from_mpfr"});
  GrowthPoint point{.step = node.at("step").small_count(),
                    .loss = node.at("loss").number(),
                    .from_float64 = node.at("from_float64").number()};
  if (node.has("from_mpfr")) point.from_mpfr = node.at("from_mpfr").number();
  return point;
}

Result read_result(const JsonNode& node) {
  Result result;
  result.backends = node.at("backends").texts();
  if (result.backends.empty()) node.at("backends").fail("a result needs at least one backend");
  Outcome& outcome = result.outcome;
  outcome.status = node.at("status").word(status_named, "status");
  outcome.message = node.optional_text("message");
  if (outcome.status != Status::judged) {
    node.allow_only({"backends", "status", "message"});
    return result;
  }
  node.allow_only({"backends", "status", "message", "output_hash", "draws_hash", "repeatable",
                   "errors", "judgement", "further", "growth"});
  outcome.output_hash = node.at("output_hash").nonempty_text();
  outcome.draws_hash = node.optional_text("draws_hash");
  outcome.repeatable = !node.has("repeatable") || node.at("repeatable").flag();
  outcome.errors = read_errors(node.at("errors"));
  outcome.judgement = read_judgement(node.at("judgement"));
  if (node.has("further")) outcome.further = node.at("further").list(read_judgement);
  if (node.has("growth")) outcome.growth = node.at("growth").list(read_growth_point);
  return result;
}

CaseRecord read_case(const JsonNode& node) {
  node.allow_only({"id", "suite", "operation", "input_hash", "results"});
  CaseRecord record;
  record.id = node.at("id").nonempty_text();
  record.suite = node.at("suite").text();
  record.operation = node.at("operation").text();
  record.input_hash = node.at("input_hash").text();
  record.results = node.at("results").list(read_result);
  return record;
}

BackendRecord read_backend(const JsonNode& node) {
  node.allow_only(
      {"name", "family", "promise", "hardware", "libraries", "switches", "rerun_arguments"});
  BackendRecord backend;
  backend.name = node.at("name").nonempty_text();
  backend.family = node.at("family").text();
  backend.promise = node.optional_text("promise");
  backend.description.hardware = node.at("hardware").facts();
  backend.description.libraries = node.at("libraries").facts();
  backend.description.switches = node.at("switches").facts();
  backend.rerun_arguments = node.at("rerun_arguments").texts();
  return backend;
}

Gpu read_gpu(const JsonNode& node) {
  node.allow_only({"name", "address", "tested", "reason", "remedy"});
  return {.name = node.at("name").text(),
          .address = node.at("address").text(),
          .tested = node.at("tested").flag(),
          .reason = node.optional_text("reason"),
          .remedy = node.optional_text("remedy")};
}

Skip read_skip(const JsonNode& node) {
  node.allow_only({"family", "reason", "remedy", "broken"});
  return {.family = node.at("family").text(),
          .reason = node.at("reason").text(),
          .remedy = node.optional_text("remedy"),
          .broken = node.at("broken").flag()};
}

Absentee read_absentee(const JsonNode& node) {
  node.allow_only({"name", "label", "why", "detail"});
  return {.name = node.at("name").text(),
          .label = node.optional_text("label"),
          .why = node.at("why").word(absence_named, "kind of absence"),
          .detail = node.optional_text("detail")};
}

void check_backends_of(const CaseRecord& record, const std::set<std::string_view>& backends,
                       const JsonNode& node) {
  std::set<std::string_view> seen;
  for (const Result& result : record.results) {
    for (const std::string& name : result.backends) {
      if (!backends.contains(name)) node.fail("a result names unknown backend " + in_quotes(name));
      if (!seen.insert(name).second) node.fail("two results name backend " + in_quotes(name));
    }
  }
}

void check_names(const RunRecord& run, const JsonNode& node) {
  std::set<std::string_view> backends;
  for (const BackendRecord& backend : run.backends) {
    if (!backends.insert(backend.name).second) {
      node.at("backends").fail("duplicate backend " + in_quotes(backend.name));
    }
  }
  std::set<std::string_view> ids;
  const std::vector<JsonNode> places = node.at("cases").items();
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    const CaseRecord& record = run.cases[i];
    if (!ids.insert(record.id).second) places.at(i).fail("duplicate case " + in_quotes(record.id));
    check_backends_of(record, backends, places.at(i));
  }
}

RunRecord read_run(const JsonNode& node, std::vector<CaseRecord> cases) {
  node.allow_only({"name", "label", "started", "seconds", "samebits_version", "suite_version",
                   "selection", "filters", "machine", "environment", "mpfr_rechecks", "gpus",
                   "backends", "skips", "cases"});
  RunRecord run;
  run.name = node.at("name").text();
  run.label = node.optional_text("label");
  run.started = node.at("started").text();
  run.seconds = node.at("seconds").number();
  run.samebits_version = node.at("samebits_version").text();
  run.suite_version = node.at("suite_version").small_count();
  run.selection = node.at("selection").text();
  run.filters = node.at("filters").texts();
  run.machine = node.at("machine").facts();
  run.environment = node.at("environment").facts();
  run.mpfr_rechecks = node.at("mpfr_rechecks").count();
  run.gpus = node.at("gpus").list(read_gpu);
  run.backends = node.at("backends").list(read_backend);
  run.skips = node.at("skips").list(read_skip);
  for (const JsonNode& item : node.at("cases").items()) {
    if (!item.taken()) item.fail("expected an object");
  }
  run.cases.assign(cases.begin(), cases.end());
  check_names(run, node);
  return run;
}

void check_format(const JsonNode& root) {
  if (!root.has("format") || root.at("format").text() != kReportFormat) {
    throw Error(
        fmt::format(R"(it is not a samebits report: it lacks "format": "{}")", kReportFormat));
  }
  const int version = root.at("version").small_count();
  if (version > kReportVersion) {
    throw Error(
        fmt::format("its format version, {}, is newer than the {} that this samebits "
                    "reads: upgrade samebits",
                    version, kReportVersion));
  }
  if (version < 1) root.at("version").fail("versions start at 1");
}

class ReportReader {
 public:
  bool take(const JsonNode& element, std::string_view list, std::size_t run) {
    if (list != "runs.cases") return list == "comparison.splits";
    try {
      if (first_error_.empty()) cases_[run].push_back(read_case(element));
    } catch (const Error& error) {
      // The version may come later in the file, and "newer" is then the better explanation.
      first_error_ = error.what();
    }
    return true;
  }

  Report finish(const JsonNode& root) {
    check_format(root);
    if (!first_error_.empty()) throw Error(first_error_);
    root.allow_only({"format", "version", "runs", "absent", "comparison"});
    if (root.has("comparison")) root.at("comparison").allow_only({"splits"});
    std::vector<RunRecord> runs;
    for (const JsonNode& node : root.at("runs").items()) {
      runs.push_back(read_run(node, std::move(cases_[runs.size()])));
    }
    if (runs.empty()) root.at("runs").fail("a report needs at least one run");
    std::vector<Absentee> absent;
    if (root.has("absent")) absent = root.at("absent").list(read_absentee);
    return merge_runs(std::move(runs), std::move(absent));
  }

 private:
  std::map<std::size_t, std::vector<CaseRecord>> cases_;  // by run
  std::string first_error_;
};

}  // namespace

Report parse_report(std::string_view text, std::string_view source) {
  ReportReader reader;
  Report report;
  read_json(
      text, source, [&](const JsonNode& root) { report = reader.finish(root); },
      [&](const JsonNode& element, std::string_view list, std::size_t run) {
        return reader.take(element, list, run);
      });
  return report;
}

}  // namespace samebits
