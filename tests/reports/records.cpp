#include "tests/reports/records.h"

#include <set>
#include <utility>

#include "core/error.h"

namespace samebits::test {

Judgement judgement(Verdict verdict, const std::string& cause, const std::string& operation) {
  return {.operation = operation,
          .verdict = verdict,
          .cause = cause,
          .worst = Element{.output = "out",
                           .index = 3,
                           .got = 1.5,
                           .truth = 1.25,
                           .float64 = 1.125,
                           .error = 0.25,
                           .allowance = 0.001}};
}

Outcome judged(const std::string& hash, const Judgement& gravest) {
  return {.output_hash = hash, .judgement = gravest};
}

Outcome drawn(const std::string& hash, const std::string& draws) {
  Outcome outcome = judged(hash);
  outcome.draws_hash = draws;
  return outcome;
}

Outcome failed(Status status, const std::string& message) {
  return {.status = status, .message = message};
}

CaseRecord case_of(const std::string& id, std::vector<Result> results) {
  return {.id = id,
          .suite = "reductions",
          .operation = id.substr(0, id.find('/')),
          .input_hash = "in",
          .results = std::move(results)};
}

RunRecord run_of(const std::string& name, std::vector<CaseRecord> cases, const std::string& torch,
                 const std::string& blas) {
  RunRecord run;
  run.name = name;
  run.started = "2026-01-31T23:59:59Z";
  run.samebits_version = "0.1.0";
  run.selection = "default";
  run.machine = {{"cpu", "Xeon"}, {"architecture", "x86_64"}, {"cores", "2"}};
  run.cases.assign(std::move_iterator(cases.begin()), std::move_iterator(cases.end()));
  std::set<std::string> names;
  for (const CaseRecord& record : run.cases) {
    for (const Result& result : record.results) {
      names.insert(result.backends.begin(), result.backends.end());
    }
  }
  for (const std::string& backend : names) {
    BackendRecord& record = run.backends.emplace_back();
    record.name = backend;
    record.family = backend.substr(0, backend.find('/'));
    if (backend.starts_with("samebits")) record.promise = "portable-1";
    if (!backend.starts_with("torch")) continue;
    record.description.libraries = {{"torch", torch}, {"blas", blas}};
    record.rerun_arguments = {"--python", "/my env/bin/python"};
  }
  return run;
}

RunRecord run_with(const Outcome& outcome, const std::string& name) {
  return run_of(name, {case_of(kSum, {{{kAvx2}, outcome}})});
}

Report report_of(std::vector<RunRecord> runs) { return merge_runs(std::move(runs)); }

Gpu untested_gpu() {
  return {.name = "TITAN V",
          .address = "0000:3b:00.0",
          .reason = "too old for CUDA 13",
          .remedy = "install a CUDA 12 build"};
}

const KnownFindings& known_list() {
  static const KnownFindings list = parse_known_findings(R"([
    {"name": "sum-overflows", "cases": ["sum/float32/*"], "backends": ["torch-cpu/avx2/*"],
     "torch": {"from": "2.6", "to": "2.16"}, "operation": "sum", "verdict": "bug",
     "cause": "overflow", "reason": "The partial sums overflow.", "workaround": "Use float64."},
    {"name": "sum-refuses", "cases": ["sum/*"], "backends": ["torch-*"],
     "torch": {"from": "2.6", "to": "2.16"}, "status": "error", "message": "*too large*",
     "reason": "It has a limit."}])",
                                                         "test");
  return list;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

}  // namespace samebits::test
