#include "reports/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "reports/machines.h"
#include "reports/text.h"

namespace samebits {
namespace {

constexpr std::string_view kGpuAddress = "pci";

void add_changes(std::vector<SettingChange>& changes, SettingKind kind, const Facts& from,
                 const Facts& to) {
  for (const auto& [name, value] : from) {
    if (const std::string now = fact(to, name); now != value) {
      changes.push_back({.kind = kind, .name = name, .from = value, .to = now});
    }
  }
  for (const auto& [name, value] : to) {
    if (!from.contains(name) && !value.empty()) {
      changes.push_back({.kind = kind, .name = name, .to = value});
    }
  }
}

bool names_hardware(std::string_view machine_fact) {
  constexpr std::array<std::string_view, 4> kHardware{"architecture", "cores", "cpu", "cpu_model"};
  return std::ranges::find(kHardware, machine_fact) != kHardware.end();
}

Facts versions_of(const RunRecord& run) {
  return {{"samebits", run.samebits_version}, {"suite_version", std::to_string(run.suite_version)}};
}

std::string key_of(const Facts& facts, std::string_view left_out = "") {
  std::string key;
  for (const auto& [name, value] : facts) {
    if (name == left_out || value.empty()) continue;
    key += fmt::format("{}:{}{}:{}", name.size(), name, value.size(), value);
  }
  return key + ";";
}

int rank_of(const SettingChange& change) {
  if (change.kind == SettingKind::library) return change.name == "torch" ? 0 : 1;
  if (change.kind == SettingKind::setting || change.kind == SettingKind::environment) return 2;
  return change.kind == SettingKind::hardware ? 3 : 4;
}

}  // namespace

std::string_view name_of(SettingKind kind) {
  constexpr std::array<std::string_view, 5> kKinds{"hardware", "system", "library", "switch",
                                                   "environment"};
  return kKinds.at(static_cast<std::size_t>(kind));
}

std::vector<SettingChange> settings_between(const RunRecord& from, const RunRecord& to) {
  std::vector<SettingChange> changes;
  add_changes(changes, SettingKind::system, from.machine, to.machine);
  for (SettingChange& change : changes) {
    if (names_hardware(change.name)) change.kind = SettingKind::hardware;
  }
  add_changes(changes, SettingKind::library, versions_of(from), versions_of(to));
  add_changes(changes, SettingKind::environment, from.environment, to.environment);
  std::ranges::sort(changes);
  return changes;
}

std::vector<SettingChange> settings_between(const RunRecord& from,
                                            const BackendRecord& from_backend, const RunRecord& to,
                                            const BackendRecord& to_backend) {
  std::vector<SettingChange> changes = settings_between(from, to);
  const Description& before = from_backend.description;
  const Description& now = to_backend.description;
  add_changes(changes, SettingKind::hardware, before.hardware, now.hardware);
  std::erase_if(changes, [](const SettingChange& change) { return change.name == kGpuAddress; });
  add_changes(changes, SettingKind::library, before.libraries, now.libraries);
  add_changes(changes, SettingKind::setting, before.switches, now.switches);
  std::ranges::sort(changes);
  return changes;
}

SettingChange backend_change(const std::string& from, const std::string& to) {
  return {.kind = SettingKind::setting, .name = "backend", .from = from, .to = to};
}

std::string change_text(const SettingChange& change) {
  const auto shown = [](const std::string& value) { return value.empty() ? "(none)" : value; };
  return fmt::format("{} {} -> {}", change.name, shown(change.from), shown(change.to));
}

std::vector<std::string> setting_texts(std::vector<SettingChange> changes) {
  std::ranges::stable_sort(changes, {}, rank_of);
  std::vector<std::string> texts;
  std::set<std::string> seen;  // a variable can be recorded as a switch too
  for (const SettingChange& change : changes) {
    if (seen.insert(change_text(change)).second) texts.push_back(change_text(change));
  }
  return texts;
}

std::string changes_text(std::vector<SettingChange> changes, std::size_t most) {
  return listed(setting_texts(std::move(changes)), most);
}

std::string environment_of(const RunRecord& run) {
  return key_of(run.environment, "CUDA_VISIBLE_DEVICES");
}

std::string setup_of(const RunRecord& run) {
  return key_of(run.machine) + key_of(versions_of(run)) + environment_of(run);
}

std::string setup_of(const BackendRecord& backend) {
  const auto& [hardware, libraries, switches] = backend.description;
  return key_of(hardware, kGpuAddress) + key_of(libraries) + key_of(switches) + backend.name;
}

}  // namespace samebits
