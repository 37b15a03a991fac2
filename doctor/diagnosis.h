// What `samebits doctor` finds out. It goes through the same discovery as a run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace samebits::doctor {

enum class State : std::uint8_t {
  found,
  missing,  // a run does without it
  broken,   // a run would stop, or its report fail the gate
};

struct Check {
  std::string name;
  State state = State::found;
  std::string detail;  // what was found, or why not
  std::string remedy;
};
using Checks = std::vector<Check>;

struct Diagnosis {
  Checks checks;
  std::vector<std::string> backends;  // those that started
  std::string label;

  [[nodiscard]] std::vector<std::string> names_of(State state) const;
  [[nodiscard]] bool is_ready() const { return names_of(State::broken).empty(); }
};

// Compiles the PyTorch adapter if a run would: nothing else shows that it works.
Diagnosis diagnose(const std::optional<std::string>& python);

}  // namespace samebits::doctor
