// A report held against an earlier one.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "reports/gate/changes.h"
#include "reports/gate/coverage.h"
#include "reports/gate/lookup.h"

namespace samebits {

class Baseline {
 public:
  // Every argument must outlive this object.
  Baseline(const Report& now, const Report& before, const KnownFindings& known);

  // Adds what only the two reports together show: losses, changed inputs and changed promised
  // bits. `findings` are those of the report now.
  BaselineChanges compare(const std::vector<Finding>& findings, Ledger& ledger);

  // Whether the baseline had this finding on that run's match, or a graver one in its place.
  bool had(const Finding& finding);
  // The same result in the baseline, if it has one on the same inputs.
  std::optional<Member> earlier(const Member& member);
  [[nodiscard]] const Report& report() const { return before_.report(); }

 private:
  // Run, case and backend.
  using Place = std::tuple<std::size_t, std::string, std::string>;
  struct Succession {
    const BackendRecord* before = nullptr;
    const BackendRecord* now = nullptr;
    bool same_settings = false;
  };

  std::vector<Succession> compare_backends(MachineChanges& changes, Ledger& ledger);
  void compare_cases(const std::vector<Succession>& backends, MachineChanges& changes,
                     Ledger& ledger);
  void compare_bits(const Member& now, const Member& before, bool same_settings, ChangedBits& bits,
                    Ledger& ledger);
  bool was_at_fault(const Member& old);
  std::optional<Member> counterpart(const Member& member);
  bool had_beyond_results(FindingKind kind, const std::string& subject, const Place& place);

  Roster now_;
  Roster before_;
  const KnownFindings* known_;
  Matches matches_;
  std::map<const BackendRecord*, const BackendRecord*> predecessors_;
  CaseFinder cases_now_;
  CaseFinder cases_before_;
  std::size_t compared_ = 0;
  std::size_t worsened_ = 0;
  std::set<std::string> left_out_;
  std::set<std::string> beyond_processors_;
  std::set<Place> broken_promises_;
  std::map<std::pair<const Outcome*, const Outcome*>, Reason> reasons_;
  // The baseline's findings that no one result shows. Finding them is slow, and seldom needed.
  std::optional<std::set<std::tuple<FindingKind, std::string, Place>>> beyond_results_;
};

}  // namespace samebits
