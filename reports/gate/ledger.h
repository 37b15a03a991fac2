// Collects the findings that the gate itself raises, in little memory however large the fleet.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "reports/compare/findings.h"

namespace samebits {

class Ledger {
 public:
  explicit Ledger(const Report& report);

  // Past a few machines with the very same finding, the rest join the last one's `also_on`.
  void add(Finding finding, std::size_t run);
  // For what concerns no run of the report. `machine` may be empty.
  void add_apart(Finding finding, const std::string& machine);

  [[nodiscard]] const std::string& name(std::size_t run) const { return names_[run]; }
  std::vector<Finding> take() { return std::move(findings_); }

 private:
  struct Seen {
    std::size_t machines = 0;
    std::size_t last = 0;  // in findings_
  };

  std::vector<std::string> names_;
  std::map<std::string, Seen> seen_;
  std::vector<Finding> findings_;
};

// `what` is a noun: "case", "backend".
Finding missing(const std::string& what, const std::string& detail);
// With the case, the backend and the command that runs them again.
Finding placed(Finding finding, const CaseRecord& record, const BackendRecord& backend);

}  // namespace samebits
