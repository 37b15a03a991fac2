#include "reports/file/json_writer.h"

namespace samebits {

OrderedJson json_of(const CallSite& site) {
  OrderedJson object = OrderedJson::object();
  put_text(object, "file", site.file);
  if (site.line > 0) object["line"] = site.line;
  put_text(object, "module", site.module);
  put_text(object, "backward", site.backward);
  return object;
}

OrderedJson json_of(const AuditedTensor& tensor) {
  return {{"name", tensor.name},       {"format", tensor.format},   {"shape", tensor.shape},
          {"strides", tensor.strides}, {"largest", tensor.largest}, {"finite", tensor.finite}};
}

OrderedJson json_of(const AuditFinding& finding) {
  OrderedJson object{{"judgement", json_of(finding.judgement)},
                     {"backend", finding.backend},
                     {"calls", finding.calls},
                     {"step", finding.step},
                     {"last_step", finding.last_step},
                     {"site", json_of(finding.site)},
                     {"elsewhere", json_of(finding.elsewhere)},
                     {"tensors", json_of(finding.tensors)},
                     {"arguments", facts_json(finding.arguments)},
                     {"on_probe", finding.on_probe}};
  put_text(object, "within", finding.within);
  put_text(object, "reproducer", finding.reproducer);
  put_text(object, "not_saved", finding.not_saved);
  return object;
}

OrderedJson json_of(const CallCounts& calls) {
  return {{"seen", calls.seen},
          {"by_rule", calls.by_rule},
          {"by_estimate", calls.by_estimate},
          {"by_neither", calls.by_neither},
          {"sampled", calls.sampled},
          {"exact", calls.exact},
          {"rounded", calls.rounded}};
}

OrderedJson json_of(const AuditedOperator& op) {
  return {{"name", op.name}, {"arithmetic", op.arithmetic}, {"calls", json_of(op.calls)}};
}

OrderedJson json_of(const Unseen& unseen) {
  return {{"kind", unseen.kind}, {"count", unseen.count}, {"examples", unseen.examples}};
}

OrderedJson json_of(const AuditRecord& audit) {
  OrderedJson object{{"command", audit.command}};
  put_text(object, "failure", audit.failure);
  object["processes"] = audit.processes;
  object["unseen"] = json_of(audit.unseen);
  return object;
}

}  // namespace samebits
