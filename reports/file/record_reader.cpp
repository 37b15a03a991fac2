#include "reports/file/record_reader.h"

#include "reports/names.h"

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

Outcome read_outcome(const JsonNode& node) {
  Outcome outcome;
  outcome.status = node.at("status").word(status_named, "status");
  outcome.message = node.optional_text("message");
  if (outcome.status != Status::judged) {
    node.allow_only({"backends", "status", "message"});
    return outcome;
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
  return outcome;
}

Result read_result(const JsonNode& node) {
  return {.backends = read_backend_list(node.at("backends")), .outcome = read_outcome(node)};
}

SharedCase::Positions read_positions(const JsonNode& node) {
  node.allow_only({"backends", "outcome"});
  return {.backends = node.at("backends").count(), .outcome = node.at("outcome").count()};
}

CaseRecord read_case_without_results(const JsonNode& node) {
  node.allow_only({"id", "suite", "operation", "input_hash", "results"});
  return {.id = node.at("id").nonempty_text(),
          .suite = node.at("suite").text(),
          .operation = node.at("operation").text(),
          .input_hash = node.at("input_hash").text()};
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

}  // namespace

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

RunRecord read_run(const JsonNode& node) {
  node.allow_only({"name", "label", "started", "seconds", "samebits_version", "suite_version",
                   "selection", "filters", "machine", "environment", "mpfr_rechecks", "gpus",
                   "backends", "skips", "audit", "cases"});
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
  if (node.has("audit")) run.audit = read_audit(node.at("audit"), run.backends);
  static_cast<void>(node.at("cases").items());  // it must be a list; its elements were streamed
  return run;
}

Absentee read_absentee(const JsonNode& node) {
  node.allow_only({"name", "label", "why", "detail"});
  return {.name = node.at("name").text(),
          .label = node.optional_text("label"),
          .why = node.at("why").word(absence_named, "kind of absence"),
          .detail = node.optional_text("detail")};
}

CaseRecord read_case(const JsonNode& node) {
  CaseRecord record = read_case_without_results(node);
  record.results = node.at("results").list(read_result);
  return record;
}

SharedList<std::string> read_backend_list(const JsonNode& node) {
  std::vector<std::string> names = node.texts();
  if (names.empty()) node.fail("a result needs at least one backend");
  return names;
}

Outcome read_shared_outcome(const JsonNode& node) {
  if (node.has("backends")) node.fail(R"(unexpected field "backends")");
  return read_outcome(node);
}

SharedCase read_shared_case(const JsonNode& node) {
  return {.record = read_case_without_results(node),
          .results = node.at("results").list(read_positions)};
}

}  // namespace samebits
