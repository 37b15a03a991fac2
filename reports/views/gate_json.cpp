#include "reports/views/gate_json.h"

#include "reports/machines.h"

namespace samebits {
namespace {

OrderedJson names_json(const std::vector<std::size_t>& runs,
                       const std::vector<std::string>& names) {
  OrderedJson list = OrderedJson::array();
  for (const std::size_t run : runs) list.push_back(names[run]);
  return list;
}

void put_bits(OrderedJson& object, const ChangedBits& bits) {
  object["still_valid"] = bits.valid;
  object["known"] = bits.known;
  object["unproven"] = bits.unproven;
  object["at_fault"] = bits.faulty;
  object["nothing_recorded_changed"] = bits.unprompted;
  OrderedJson& causes = object["causes"] = OrderedJson::array();
  for (const auto& [name, cause] : bits.causes) {
    OrderedJson entry{{"cause", name.empty() ? OrderedJson() : OrderedJson(name)},
                      {"results", cause.results},
                      {"cases", cause.cases.size()},
                      {"operations", cause.operations},
                      {"example", cause.example.record->id},
                      {"backend", cause.example.backend->name}};
    put_text(entry, "explanation", cause.explanation);
    causes.push_back(std::move(entry));
  }
}

OrderedJson changes_json(const MachineChanges& group, const std::vector<std::string>& names) {
  OrderedJson object{{"machines", names_json(group.runs, names)}};
  OrderedJson& settings = object["settings"] = OrderedJson::array();
  for (const auto& [kind, name, from, to] : group.settings) {
    settings.push_back({{"kind", name_of(kind)}, {"name", name}, {"from", from}, {"to", to}});
  }
  put_bits(object, group.bits);
  return object;
}

OrderedJson baseline_json(const Report& report, const Gate& gate) {
  const BaselineChanges& changes = *gate.baseline;
  OrderedJson object{{"compared", changes.compared},
                     {"changed_bits", changes.changed_bits},
                     {"worsened", changes.worsened},
                     {"left_out", changes.left_out},
                     {"new_labels", changes.new_labels},
                     {"findings_it_has_too", gate.in_baseline.size()},
                     {"joined", changes.joined},
                     {"left", changes.left},
                     {"beyond_processors", changes.beyond_processors}};
  put_bits(object, changes.bits);
  const std::vector<std::string> names = shown_names_of(report);
  OrderedJson& groups = object["changes"] = OrderedJson::array();
  for (const MachineChanges& group : changes.groups) {
    if (group.remarkable()) groups.push_back(changes_json(group, names));
  }
  return object;
}

}  // namespace

OrderedJson twins_json(const Report& report, const std::vector<OddTwins>& twins) {
  const std::vector<std::string> names = shown_names_of(report);
  OrderedJson list = OrderedJson::array();
  for (const OddTwins& odd : twins) {
    list.push_back({{"machines", names_json(odd.runs, names)},
                    {"outnumbered", odd.outnumbered},
                    {"twins", odd.twins},
                    {"cases", odd.cases()},
                    {"backends", odd.backends()}});
  }
  return list;
}

void put_gate(OrderedJson& object, const Report& report, const Gate& gate) {
  if (gate.baseline) object["baseline"] = baseline_json(report, gate);
  OrderedJson& notes = object["policy"] = OrderedJson::array();
  for (const auto& [kind, place, text] : gate.policy_notes) {
    notes.push_back({{"entry", place}, {"status", name_of(kind)}, {"note", text}});
  }
  object["twins"] = twins_json(report, gate.twins);
}

}  // namespace samebits
