// A team's own rules for the gate. docs/gate.md describes the file.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace samebits {

inline constexpr std::size_t kMostPolicyBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMostPolicyDepth = 8;

// What an entry is about: lists of patterns. An empty list stands for everything.
struct Scope {
  std::string place;  // "policy.toml:12"
  std::vector<std::string> cases;
  std::vector<std::string> backends;
  std::vector<std::string> labels;
  std::vector<std::string> machines;
};

struct EqualBits {
  Scope scope;
  bool across_machines = true;
  bool across_backends = true;
  bool across_baseline = false;
};

struct AllowedPrecision {
  Scope scope;
  std::vector<std::string> causes;
};

struct ListedFinding {
  Scope scope;
  // Each is empty for any.
  std::string operation;
  std::string verdict;
  std::string cause;
  std::string reason;
  std::chrono::sys_days expires;  // the last day on which it holds
};

struct AbsenceLimit {
  std::string place;
  std::optional<std::size_t> most;
  std::optional<double> most_percent;
};

struct Policy {
  std::vector<Scope> required;
  std::vector<EqualBits> equal_bits;
  std::vector<AllowedPrecision> allowed;
  std::vector<ListedFinding> known;
  std::optional<AbsenceLimit> absent;
  bool twins_must_agree = false;
};

// Both throw an Error that names the file or `source`, the line and the cause.
Policy parse_policy(std::string_view text, std::string_view source);
Policy load_policy(const std::filesystem::path& file);

// "2026-01-31"
std::string date_text(std::chrono::sys_days day);

}  // namespace samebits
