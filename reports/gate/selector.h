// Applies a policy entry's patterns, and remembers which of them were of use.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reports/gate/policy.h"

namespace samebits {

// What there is to say of one entry of the policy.
struct PolicyNote {
  enum class Kind : std::uint8_t { expired, expiring, unused, applied };

  Kind kind = Kind::applied;
  std::string place;
  std::string text;
};

std::string_view name_of(PolicyNote::Kind kind);

class Patterns {
 public:
  // `key` names the list in the policy.
  Patterns(const char* key, const std::vector<std::string>& globs)
      : key_(key), globs_(&globs), used_(globs.size()) {}

  // A backend answers to its family too.
  [[nodiscard]] bool cover(std::string_view text, std::string_view other_name = {}) const;
  void use(std::string_view text, std::string_view other_name = {});
  void list_unused(std::vector<std::string>& list) const;

 private:
  const char* key_;
  const std::vector<std::string>* globs_;
  std::vector<bool> used_;
};

struct Selector {
  explicit Selector(const Scope& scope)
      : cases("cases", scope.cases),
        backends("backends", scope.backends),
        labels("labels", scope.labels),
        machines("machines", scope.machines) {}

  [[nodiscard]] bool covers_machine(std::string_view label, std::string_view name) const {
    return labels.cover(label) && machines.cover(name);
  }
  void use_machine(std::string_view label, std::string_view name);
  // `cases = "sum/*" and labels = "h100"`; empty if every pattern was of use.
  [[nodiscard]] std::string unused() const;

  Patterns cases;
  Patterns backends;
  Patterns labels;
  Patterns machines;
};

}  // namespace samebits
