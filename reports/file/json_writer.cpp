#include "reports/file/json_writer.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "reports/names.h"
#include "reports/report.h"
#include "reports/text.h"

namespace samebits {
namespace {

constexpr std::size_t kMostListedGroups = 100;
constexpr std::size_t kMostResultFields = 10;

// An object copies all its fields whenever it grows, and so does a list in braces.
OrderedJson object_with_room(std::size_t fields) {
  OrderedJson object = OrderedJson::object();
  object.get_ref<OrderedJson::object_t&>().reserve(fields);
  return object;
}

OrderedJson growth_json(const std::vector<GrowthPoint>& growth) {
  OrderedJson list = OrderedJson::array();
  for (const GrowthPoint& point : growth) {
    list.push_back(
        {{"step", point.step}, {"loss", point.loss}, {"from_float64", point.from_float64}});
    if (point.from_mpfr) list.back()["from_mpfr"] = *point.from_mpfr;
  }
  return list;
}

void put_outcome(OrderedJson& object, const Outcome& outcome) {
  object["status"] = name_of(outcome.status);
  put_text(object, "message", outcome.message);
  if (outcome.status != Status::judged) return;
  object["output_hash"] = outcome.output_hash;
  put_text(object, "draws_hash", outcome.draws_hash);
  if (!outcome.repeatable) object["repeatable"] = false;
  OrderedJson& errors = object["errors"] = object_with_room(4);
  errors["reference"] = outcome.errors.reference;
  errors["reference_ulps"] = outcome.errors.reference_ulps;
  errors["float64"] = outcome.errors.float64;
  errors["float64_ulps"] = outcome.errors.float64_ulps;
  object["judgement"] = json_of(outcome.judgement);
  if (!outcome.further.empty()) object["further"] = json_of(outcome.further);
  if (!outcome.growth.empty()) object["growth"] = growth_json(outcome.growth);
}

OrderedJson result_json(const Result& result) {
  OrderedJson object = object_with_room(kMostResultFields);
  object["backends"] = *result.backends;
  put_outcome(object, result.outcome);
  return object;
}

// `folded` lets one entry stand for all the runs that have the same backends in the group.
OrderedJson group_json(const Group& group, bool folded) {
  OrderedJson members = OrderedJson::array();
  std::map<std::vector<std::string_view>, std::size_t> entries;
  std::vector<std::string_view> backends;
  for (auto member = group.members.begin(); member != group.members.end();) {
    const std::size_t run = member->run;
    backends.clear();
    for (; member != group.members.end() && member->run == run; ++member) {
      backends.push_back(member->backend->name);
    }
    const auto [entry, is_new] = entries.try_emplace(backends, members.size());
    if (folded && !is_new) {
      members[entry->second]["also"].push_back(run);
    } else {
      members.push_back({{"run", run}, {"backends", backends}});
    }
  }
  return {{"output_hash", group.output_hash}, {"members", std::move(members)}};
}

void make_writable(OrderedJson& value) {
  if (value.is_structured()) {
    for (OrderedJson& child : value) make_writable(child);
  } else if (value.is_string()) {
    auto& text = value.get_ref<std::string&>();
    const auto ascii = [](char c) { return static_cast<unsigned char>(c) < 0x80; };
    if (!std::ranges::all_of(text, ascii)) text = valid_utf8(text);
  } else if (value.is_number_float() && !std::isfinite(value.get<double>())) {
    value = non_finite_name(value.get<double>());
  }
}

}  // namespace

void put_text(OrderedJson& object, const char* field, const std::string& text) {
  if (!text.empty()) object[field] = text;
}

OrderedJson facts_json(const Facts& facts) {
  std::map<std::string, std::string_view> valid;
  for (const auto& [name, value] : facts) valid[valid_utf8(name)] = value;
  OrderedJson object = object_with_room(valid.size());
  // Appended, since looking each name up would take the square of their number.
  auto& fields = object.get_ref<OrderedJson::object_t&>();
  for (const auto& [name, value] : valid) fields.emplace_back(name, value);
  return object;
}

OrderedJson json_of(const Judgement& judgement) {
  OrderedJson object = object_with_room(8);
  object["operation"] = judgement.operation;
  object["verdict"] = name_of(judgement.verdict);
  put_text(object, "cause", judgement.cause);
  object["evidence"] = name_of(judgement.evidence);
  put_text(object, "requested_by", judgement.requested_by);
  put_text(object, "detail", judgement.detail);
  if (const auto& worst = judgement.worst) {
    OrderedJson& element = object["worst"] = object_with_room(7);
    element["output"] = worst->output;
    element["index"] = worst->index;
    element["got"] = worst->got;
    element["truth"] = worst->truth;
    element["float64"] = worst->float64;
    element["error"] = worst->error;
    element["allowance"] = worst->allowance;
  }
  if (!judgement.measured.empty()) object["measured"] = facts_json(judgement.measured);
  return object;
}

OrderedJson json_of(const Gpu& gpu) {
  OrderedJson object{{"name", gpu.name}, {"address", gpu.address}, {"tested", gpu.tested}};
  put_text(object, "reason", gpu.reason);
  put_text(object, "remedy", gpu.remedy);
  return object;
}

OrderedJson json_of(const Skip& skip) {
  OrderedJson object{{"family", skip.family}, {"reason", skip.reason}};
  put_text(object, "remedy", skip.remedy);
  object["broken"] = skip.broken;
  return object;
}

OrderedJson json_of(const Absentee& absentee) {
  OrderedJson object{{"name", absentee.name}};
  put_text(object, "label", absentee.label);
  object["why"] = name_of(absentee.why);
  put_text(object, "detail", absentee.detail);
  return object;
}

OrderedJson json_of(const Outcome& outcome) {
  OrderedJson object = object_with_room(kMostResultFields);
  put_outcome(object, outcome);
  return object;
}

OrderedJson json_of(const CaseRecord& record) {
  OrderedJson results = OrderedJson::array();
  for (const Result& result : record.results) results.push_back(result_json(result));
  return case_json(record, std::move(results));
}

OrderedJson case_json(const CaseRecord& record, OrderedJson results) {
  OrderedJson object = object_with_room(5);
  object["id"] = record.id;
  object["suite"] = record.suite;
  object["operation"] = record.operation;
  object["input_hash"] = record.input_hash;
  object["results"] = std::move(results);
  return object;
}

OrderedJson json_of(const BackendRecord& backend) {
  OrderedJson object{{"name", backend.name}, {"family", backend.family}};
  put_text(object, "promise", backend.promise);
  object["hardware"] = facts_json(backend.description.hardware);
  object["libraries"] = facts_json(backend.description.libraries);
  object["switches"] = facts_json(backend.description.switches);
  object["rerun_arguments"] = backend.rerun_arguments;
  return object;
}

OrderedJson json_of(const Explanation& explanation) {
  OrderedJson object{{"explanation", explanation.contrast.sentence}};
  put_text(object, "step", explanation.contrast.step);
  object["here"] = {{"run", explanation.here.run}, {"backend", explanation.here.backend->name}};
  object["there"] = {{"run", explanation.there.run}, {"backend", explanation.there.backend->name}};
  return object;
}

OrderedJson json_of(const Split& split, const Report& report) {
  OrderedJson object{{"case", split.record->id}, {"verdict", name_of(split.ruling.verdict)}};
  put_text(object, "cause", split.ruling.cause);
  if (split.ruling.requested) object["requested"] = true;
  if (split.rounding_within) object["rounding_within"] = true;
  if (const auto& parting = split.parting) {
    object["parting"] = {{"element", parting->element},
                         {"gpus", parting->gpus},
                         {"explanation", parting->explanation}};
  }
  if (const auto& explanation = split.explanation) {
    object["evidence"] = name_of(explanation->replayed ? Evidence::replay : Evidence::bound);
    object.update(json_of(*explanation));
    if (explanation->causes.size() > 1) object["causes"] = explanation->causes;
  }
  put_text(object, "remedy", split.remedy);
  OrderedJson goes_with = OrderedJson::array();
  for (const Factors factors : split.goes_with) goes_with.push_back(factor_names(factors));
  object["goes_with"] = std::move(goes_with);
  OrderedJson groups = OrderedJson::array();
  const bool folded = is_large(report);
  for (const Group& group : split.groups) {
    if (folded && groups.size() == kMostListedGroups) break;
    groups.push_back(group_json(group, folded));
  }
  const std::size_t unlisted = split.groups.size() - groups.size();
  object["groups"] = std::move(groups);
  if (unlisted > 0) object["more_groups"] = unlisted;
  return object;
}

OrderedJson json_of(const RunRecord& run) {
  OrderedJson object{{"name", run.name}};
  put_text(object, "label", run.label);
  object.update({{"started", run.started},
                 {"seconds", run.seconds},
                 {"samebits_version", run.samebits_version},
                 {"suite_version", run.suite_version},
                 {"selection", run.selection},
                 {"filters", run.filters},
                 {"machine", facts_json(run.machine)},
                 {"environment", facts_json(run.environment)},
                 {"mpfr_rechecks", run.mpfr_rechecks},
                 {"gpus", json_of(run.gpus)},
                 {"skips", json_of(run.skips)}});
  return object;
}

std::string json_line(OrderedJson value) {
  make_writable(value);
  return value.dump(-1, ' ', /*ensure_ascii=*/true);
}

}  // namespace samebits
