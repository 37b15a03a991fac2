// The recorded facts in which two machines, or two of their backends, differ.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "suites/record.h"

namespace samebits {

enum class SettingKind : std::uint8_t { hardware, system, library, setting, environment };

std::string_view name_of(SettingKind kind);

struct SettingChange {
  SettingKind kind = SettingKind::hardware;
  std::string name;  // "torch", "threads"
  std::string from;  // empty if it was not recorded on that side
  std::string to;

  auto operator<=>(const SettingChange&) const = default;
};

// Each list is sorted. A run's name, label and start and a GPU's address are no settings.
std::vector<SettingChange> settings_between(const RunRecord& from, const RunRecord& to);
// Those of the runs, and those of the backends.
std::vector<SettingChange> settings_between(const RunRecord& from,
                                            const BackendRecord& from_backend, const RunRecord& to,
                                            const BackendRecord& to_backend);

// A backend that came or went: one of the names is empty.
SettingChange backend_change(const std::string& from, const std::string& to);

// "torch 2.10.0 -> 2.14.1", "MKL_CBWR (none) -> AVX2"
std::string change_text(const SettingChange& change);
// Each once, those likeliest to change bits first.
std::vector<std::string> setting_texts(std::vector<SettingChange> changes);
// "torch 2.10.0 -> 2.14.1, threads 2 -> 4 and 3 more".
std::string changes_text(std::vector<SettingChange> changes, std::size_t most);

// Keys that are equal where the settings are. Which of its GPUs a job was given is left out.
std::string environment_of(const RunRecord& run);
std::string setup_of(const RunRecord& run);
std::string setup_of(const BackendRecord& backend);

}  // namespace samebits
