#include "reports/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "reports/machines.h"

namespace samebits {
namespace {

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
  add_changes(changes, SettingKind::library, {{"samebits", from.samebits_version}},
              {{"samebits", to.samebits_version}});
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
  add_changes(changes, SettingKind::library, before.libraries, now.libraries);
  add_changes(changes, SettingKind::setting, before.switches, now.switches);
  std::ranges::sort(changes);
  return changes;
}

std::string change_text(const SettingChange& change) {
  const auto shown = [](const std::string& value) { return value.empty() ? "(none)" : value; };
  return fmt::format("{} {} -> {}", change.name, shown(change.from), shown(change.to));
}

}  // namespace samebits
