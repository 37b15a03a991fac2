// What a policy lets pass: allowed precision, listed findings and a few absent machines.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "reports/compare/findings.h"
#include "reports/gate/selector.h"

namespace samebits {

class Excuses {
 public:
  enum class Listing : std::uint8_t { none, current, expired };

  // The policy must outlive this object.
  Excuses(const Policy& policy, std::chrono::sys_days today);

  // `label` and `name` are those of the finding's machine.
  // Makes an allowed precision a requested one.
  void allow(Finding& finding, const std::string& label, const std::string& name);
  // Writes the entry into the finding's detail.
  Listing look_up(Finding& finding, const std::string& label, const std::string& name);
  // Whether that many absent machines are few enough, beside those that are present.
  bool tolerate(std::size_t absent, std::size_t present);

  // After all findings were seen.
  void add_notes(std::vector<PolicyNote>& notes) const;

 private:
  struct Use {
    Selector selector;
    std::size_t findings = 0;

    bool take(const Finding& finding, const std::string& label, const std::string& name);
  };

  [[nodiscard]] PolicyNote note_on(const ListedFinding& entry, const Use& use) const;

  const Policy* policy_;
  std::chrono::sys_days today_;
  std::vector<Use> allowed_;
  std::vector<Use> known_;
  std::vector<PolicyNote> on_absence_;
};

}  // namespace samebits
