#include <algorithm>
#include <span>
#include <tuple>

#include "reports/audits.h"
#include "reports/file/json_writer.h"
#include "reports/machines.h"
#include "reports/text.h"
#include "reports/views/answers.h"
#include "reports/views/audit_words.h"
#include "reports/views/gate_json.h"
#include "reports/views/gate_notes.h"
#include "reports/views/sections.h"

namespace samebits {
namespace {

// Both hold in a large report only.
constexpr std::size_t kMostUnfoldedFindings = 10'000;
constexpr std::size_t kMostExamplesOfKnown = 1000;
constexpr std::size_t kRoomForFields = 32;

OrderedJson or_null(const std::string& text) {
  return text.empty() ? OrderedJson() : OrderedJson(text);
}

OrderedJson ruling_json(const Ruling& ruling) {
  return {{"verdict", name_of(ruling.verdict)},
          {"cause", or_null(ruling.cause)},
          {"requested", ruling.requested}};
}

OrderedJson tally_json(const Tally& tally) {
  OrderedJson object;
  for (const std::string_view heading : kHeadings) object[std::string(heading)] = tally.of(heading);
  return object;
}

OrderedJson finding_json(const Finding& finding, const ViewOptions& options) {
  OrderedJson object{{"kind", name_of(finding.kind)}, {"machine", finding.machine}};
  if (!finding.also_on.empty()) {
    object["more_machines"] = finding.also_on.size();
    object["also"] = finding.also_on;
  }
  put_text(object, "case", finding.case_id);
  put_text(object, "backend", finding.backend);
  object.update(json_of(finding.judgement));
  if (finding.kind != FindingKind::judgement) object.erase("evidence");
  if (finding.known != nullptr) object["known"] = finding.known->name;
  if (const KnownFinding* other = finding.known_in_other_versions) {
    object["known_in_other_versions"] = {{"name", other->name}, {"versions", other->versions()}};
  }
  put_text(object, "rerun", rerun_text(finding, options));
  if (finding.call == nullptr) return object;
  object.update(json_of(*finding.call));
  object.erase("judgement");
  if (finding.known != nullptr) put_text(object, "workaround", finding.known->workaround);
  return object;
}

// One of those that are the same on several machines stands for them all.
std::vector<Finding> folded_over_machines(const std::vector<Finding>& findings) {
  using Key = std::tuple<const void*, const void*, const void*, std::string_view, std::string_view>;
  std::map<Key, std::size_t> positions;
  std::vector<Finding> folded;
  for (const Finding& finding : findings) {
    const auto [position, is_new] =
        positions.try_emplace({finding.judgement.get(), finding.rerun.get(), finding.known,
                               finding.case_id, finding.backend},
                              folded.size());
    if (is_new || finding.run == kNoRun) {
      folded.push_back(finding);
      continue;
    }
    std::vector<std::size_t>& others = folded[position->second].also_on;
    others.push_back(finding.run);
    others.insert(others.end(), finding.also_on.begin(), finding.also_on.end());
  }
  return folded;
}

// With a gate, each says what changed on its machine since the baseline.
OrderedJson list_json(std::span<const Finding> findings, const ViewOptions& options,
                      const Gate* gate = nullptr) {
  OrderedJson list = OrderedJson::array();
  for (const Finding& finding : findings) {
    list.push_back(finding_json(finding, options));
    if (gate != nullptr)
      put_text(list.back(), "changes", changes_behind(finding, *gate, kEveryName));
  }
  return list;
}

OrderedJson findings_json(const std::vector<Finding>& findings, const Report& report,
                          const ViewOptions& options, const Gate* gate = nullptr) {
  const bool fold = is_large(report) && findings.size() > kMostUnfoldedFindings;
  return fold ? list_json(folded_over_machines(findings), options, gate)
              : list_json(findings, options, gate);
}

OrderedJson known_json(const std::vector<Finding>& findings, const Report& report,
                       const ViewOptions& options) {
  std::map<const KnownFinding*, std::vector<Finding>> by_entry;
  for (const Finding& finding : findings) {
    if (finding.known != nullptr) by_entry[finding.known].push_back(finding);
  }
  OrderedJson list = OrderedJson::array();
  for (auto& [entry, matches] : by_entry) {
    OrderedJson object{{"name", entry->name}};
    object.update(ruling_json(ruling_of(matches.front().judgement)));
    object["reason"] = entry->reason;
    put_text(object, "workaround", entry->workaround);
    put_text(object, "upstream", entry->upstream);
    object["count"] = matches.size();
    if (is_large(report)) {
      matches = folded_over_machines(matches);
      matches.resize(std::min(matches.size(), kMostExamplesOfKnown));
    }
    object["findings"] = list_json(matches, options);
    list.push_back(std::move(object));
  }
  return list;
}

OrderedJson evidence_json(const CallCounts& counts) {
  OrderedJson object = json_of(counts);
  object["judged"] = counts.judged();
  const auto share = [&](std::uint64_t part) {
    return counts.judged() == 0 ? OrderedJson()
                                : OrderedJson(double(part) / double(counts.judged()));
  };
  object["shares"] = {{"rule", share(counts.by_rule)},
                      {"estimate", share(counts.by_estimate)},
                      {"neither", share(counts.by_neither)}};
  return object;
}

OrderedJson coverage_json(const AuditRecord& audit) {
  OrderedJson object = json_of(audit);
  object["operations"] = evidence_json(counts_of(audit));
  object["arithmetic"] = evidence_json(counts_of(audit, true));
  object["operators"] = json_of(audit.operators);
  return object;
}

OrderedJson machines_json(const Report& report) {
  const std::vector<std::string> names = shown_names_of(report);
  OrderedJson list = OrderedJson::array();
  for (std::size_t i = 0; i < names.size(); ++i) {
    OrderedJson object{{"shown_as", names[i]},
                       {"label", label_of(report.runs[i])},
                       {"torch", or_null(torch_version_of(report.runs[i]))}};
    object["simulated_gpus"] = simulated_gpus_of(report.runs[i]);
    object.update(json_of(report.runs[i]));
    if (const auto& audit = report.runs[i].audit) object["audit"] = coverage_json(*audit);
    list.push_back(std::move(object));
  }
  return list;
}

// What every command's object starts with.
OrderedJson common_json(const Ruling& ruling, const Line& answer, const Report& report,
                        std::vector<Finding> findings, const ViewOptions& options) {
  OrderedJson object = ruling_json(ruling);
  // Growing would copy every field so far, however large.
  object.get_ref<OrderedJson::object_t&>().reserve(kRoomForFields);
  object["answer"] = answer.text;
  object["machines"] = machines_json(report);
  object["absent"] = json_of(report.absent);
  object["known"] = known_json(findings, report, options);
  std::erase_if(findings, [](const Finding& finding) { return finding.known_in_suites(); });
  object["findings"] = findings_json(findings, report, options);
  return object;
}

void put_results(OrderedJson& object, const Results& results) {
  object["cases"] = results.cases;
  object["counts"] = tally_json(results.tally);
  OrderedJson backends = OrderedJson::array();
  for (const BackendRow& row : results.backends) {
    backends.push_back({{"name", row.name}, {"counts", tally_json(row.tally)}});
  }
  object["backends"] = std::move(backends);
}

OrderedJson factors_json(const std::vector<Factors>& sets) {
  std::vector<std::string> names(sets.size());
  std::ranges::transform(sets, names.begin(), factor_names);
  return names;
}

OrderedJson causes_json(const Causes& causes) {
  OrderedJson rows = OrderedJson::array();
  for (const CauseRow& row : causes.rows) {
    OrderedJson object{{"operations", row.operations},
                       {"cause", row.explanation.contrast.cause},
                       {"splits", row.splits},
                       {"replayed", row.replayed},
                       {"example", row.example}};
    object.update(json_of(row.explanation));
    object["remedy"] = or_null(row.remedy);
    object["remedied"] = row.remedied;
    rows.push_back(std::move(object));
  }
  return {{"splits", causes.splits}, {"explained", causes.explained}, {"kinds", std::move(rows)}};
}

OrderedJson agreement_json(const Agreement& agreement) {
  OrderedJson operations = OrderedJson::array();
  for (const OperationRow& row : agreement.operations) {
    OrderedJson object{{"operation", row.operation}};
    object.update(ruling_json(row.ruling));
    object["counts"] = tally_json(row.tally);
    object["goes_with"] = factors_json(row.goes_with);
    operations.push_back(std::move(object));
  }
  OrderedJson object{{"library", or_null(agreement.library)}};
  object.update(ruling_json(agreement.ruling));
  object["cases"] = agreement.cases;
  object["differing"] = agreement.differing.total();
  object["differing_at_equal_settings"] = agreement.like_for_like_differing;
  object["operations"] = std::move(operations);
  object["causes"] = causes_json(agreement.causes);
  return object;
}

}  // namespace

std::string run_json(const Report& report, const KnownFindings& known, const ViewOptions& options) {
  const std::vector<Finding> findings = findings_of(report, known);
  const Results results = results_of(report, findings);
  OrderedJson object =
      common_json(results.ruling, run_answer(report, results, findings), report, findings, options);
  put_results(object, results);
  object["causes"] = causes_json(torch_causes(report));
  return json_line(std::move(object)) + "\n";
}

std::string audit_json(const Report& report, const KnownFindings& known, bool strict,
                       const ViewOptions& options) {
  const std::vector<Finding> findings = findings_of(report, known);
  OrderedJson object =
      common_json(results_of(report, findings).ruling, audit_answer(report, findings, strict),
                  report, findings, options);
  object["passed"] =
      std::ranges::none_of(findings, [&](const Finding& one) { return one.fails(strict); });
  object.update(coverage_json(*report.runs.front().audit));
  return json_line(std::move(object)) + "\n";
}

std::string merge_json(const Report& report, const KnownFindings& known,
                       const ViewOptions& options) {
  const std::vector<Finding> findings = findings_of(report, known);
  const Merged merged = merged_of(report, known, findings);
  OrderedJson object =
      common_json(merged.ruling, with_absence(merge_answer(report, merged, findings), report),
                  report, findings, options);
  object["cases"] = merged.all.cases.size();
  object["not_on_every_machine"] = merged.all.not_everywhere;
  object["left_out"] = {{"alone", merged.all.alone}, {"redefined", merged.all.redefined}};
  OrderedJson libraries = OrderedJson::array();
  for (const Agreement& agreement : merged.libraries)
    libraries.push_back(agreement_json(agreement));
  object["libraries"] = std::move(libraries);
  object["twins"] = twins_json(report, odd_twins_of(report));
  OrderedJson& splits = object["splits"] = OrderedJson::array();
  for (const Split& split : merged.all.cases) {
    if (!split.unremarkable()) splits.push_back(json_of(split, report));
  }
  return json_line(std::move(object)) + "\n";
}

std::string check_json(const Report& report, const Gate& gate, const ViewOptions& options) {
  const std::vector<Finding> findings = all_findings(gate);
  const Results results = results_of(report, findings);
  OrderedJson object =
      common_json(results.ruling, check_answer(report, gate), report, findings, options);
  put_results(object, results);
  object["passed"] = gate.passed();
  object["failures"] = findings_json(gate.failures, report, options, &gate);
  if (gate.accepting)
    object["accepted"] =
        findings_json(gate.passed() ? gate.accepted : std::vector<Finding>(), report, options);
  put_gate(object, report, gate);
  return json_line(std::move(object)) + "\n";
}

}  // namespace samebits
