#include <algorithm>
#include <limits>

#include "reports/file/record_reader.h"

namespace samebits {
namespace {

Shape read_extents(const JsonNode& node) {
  return node.list([](const JsonNode& item) {
    if (item.count() > std::numeric_limits<std::int64_t>::max()) item.fail("it is too large");
    return static_cast<std::int64_t>(item.count());
  });
}

AuditedTensor read_audited_tensor(const JsonNode& node) {
  node.allow_only({"name", "format", "shape", "strides", "largest", "finite"});
  AuditedTensor tensor;
  tensor.name = node.at("name").text();
  tensor.format = node.at("format").text();
  tensor.shape = read_extents(node.at("shape"));
  tensor.strides = read_extents(node.at("strides"));
  tensor.largest = node.at("largest").number();
  tensor.finite = node.at("finite").flag();
  if (tensor.shape.size() != tensor.strides.size()) node.fail("each extent needs one stride");
  return tensor;
}

CallCounts read_call_counts(const JsonNode& node) {
  node.allow_only({"seen", "by_rule", "by_estimate", "by_neither", "sampled", "exact", "rounded"});
  return {.seen = node.at("seen").count(),
          .by_rule = node.at("by_rule").count(),
          .by_estimate = node.at("by_estimate").count(),
          .by_neither = node.at("by_neither").count(),
          .sampled = node.at("sampled").count(),
          .exact = node.at("exact").count(),
          .rounded = node.at("rounded").count()};
}

AuditedOperator read_audited_operator(const JsonNode& node) {
  node.allow_only({"name", "arithmetic", "calls"});
  return {.name = node.at("name").nonempty_text(),
          .arithmetic = node.at("arithmetic").flag(),
          .calls = read_call_counts(node.at("calls"))};
}

Unseen read_unseen(const JsonNode& node) {
  node.allow_only({"kind", "count", "examples"});
  return {.kind = node.at("kind").text(),
          .count = node.at("count").count(),
          .examples = node.at("examples").texts()};
}

}  // namespace

CallSite read_call_site(const JsonNode& node) {
  node.allow_only({"file", "line", "module", "backward"});
  return {.file = node.optional_text("file"),
          .line = node.has("line") ? node.at("line").count() : 0,
          .module = node.optional_text("module"),
          .backward = node.optional_text("backward")};
}

AuditFinding read_audit_finding(const JsonNode& node) {
  node.allow_only({"judgement", "backend", "calls", "step", "last_step", "site", "elsewhere",
                   "tensors", "arguments", "on_probe", "within", "reproducer", "not_saved"});
  AuditFinding finding;
  finding.judgement = read_judgement(node.at("judgement"));
  if (finding.judgement.verdict <= Verdict::rounding) node.fail("that verdict is no finding");
  finding.backend = node.at("backend").nonempty_text();
  finding.calls = node.at("calls").count();
  finding.step = node.at("step").count();
  finding.last_step = node.at("last_step").count();
  finding.site = read_call_site(node.at("site"));
  finding.elsewhere = node.at("elsewhere").list(read_call_site);
  finding.tensors = node.at("tensors").list(read_audited_tensor);
  finding.arguments = node.at("arguments").facts();
  finding.on_probe = node.at("on_probe").flag();
  finding.within = node.optional_text("within");
  finding.reproducer = node.optional_text("reproducer");
  finding.not_saved = node.optional_text("not_saved");
  return finding;
}

AuditRecord read_audit(const JsonNode& node, const std::vector<BackendRecord>& backends) {
  node.allow_only({"command", "failure", "processes", "unseen", "operators", "findings"});
  AuditRecord audit;
  audit.command = node.at("command").texts();
  audit.failure = node.optional_text("failure");
  audit.processes = node.at("processes").count();
  audit.unseen = node.at("unseen").list(read_unseen);
  audit.operators = node.at("operators").list(read_audited_operator);
  audit.findings = node.at("findings").list([&](const JsonNode& item) {
    AuditFinding finding = read_audit_finding(item);
    if (std::ranges::count(backends, finding.backend, &BackendRecord::name) == 0) {
      item.fail("it names unknown backend " + in_quotes(finding.backend));
    }
    return finding;
  });
  return audit;
}

}  // namespace samebits
