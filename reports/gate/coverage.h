// What a fleet as a whole no longer tests. Machines may come and go; what they covered may not.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "reports/gate/ledger.h"
#include "reports/gate/matching.h"

namespace samebits {

// A report's runs of the suites by label, and within a label by name.
class Roster {
 public:
  using Hosts = std::map<std::string, std::vector<std::size_t>>;

  explicit Roster(const Report& report);

  [[nodiscard]] const Report& report() const { return *report_; }
  [[nodiscard]] const std::map<std::string, Hosts>& labels() const { return labels_; }
  [[nodiscard]] bool has(const std::string& label, const std::string& name) const;
  // Whether any machine with the label ran such a backend, at whatever number of threads.
  [[nodiscard]] bool covers(const std::string& label, const BackendRecord& backend) const;

 private:
  const Report* report_;
  std::map<std::string, Hosts> labels_;
  std::set<std::pair<std::string, std::string>> backends_;  // with their label
};

// Lost labels and audits, a host's lost runs, what only machines that left had tested, and GPUs
// that took their machine's label with them. Returns the backends that are beyond the remaining
// processors.
std::set<std::string> add_fleet_losses(const Roster& now, const Roster& before,
                                       const Matches& matches, Ledger& ledger);

// Whether `old`, a backend of `before`, is gone only because `now` has another processor, on which
// nothing runs with that instruction set.
bool is_beyond_processor(const RunRecord& now, const RunRecord& before, const BackendRecord& old);

// The names of the GPUs that were tested and are not now. One of another model replaces one.
std::vector<std::string> lost_gpus(const RunRecord& now, const RunRecord& before);

}  // namespace samebits
