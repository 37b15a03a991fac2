// A report held against an earlier one.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "reports/gate/gate.h"
#include "reports/gate/matching.h"

namespace samebits {

class Baseline {
 public:
  // `findings` are those of `now`. Every argument must outlive this object.
  Baseline(const Report& now, const std::vector<Finding>& findings, const Report& before,
           const KnownFindings& known);

  // Whether the baseline had this finding, or a graver one in its place.
  [[nodiscard]] bool had(const Finding& finding) const;
  // What only the two reports together show: losses, changed inputs and changed promised bits.
  [[nodiscard]] const std::vector<Finding>& regressions() const { return regressions_; }
  [[nodiscard]] const BaselineCounts& counts() const { return counts_; }

 private:
  // Run, case and backend, named as they are now.
  using Place = std::tuple<std::size_t, std::string, std::string>;

  void compare_run(std::size_t run, const RunRecord& before, const Successors& successors);
  void compare_gpus(std::size_t run, const RunRecord& before);
  void compare_case(std::size_t run, const CaseRecord& now, const CaseRecord& before,
                    const RunRecord& old_run, const Successors& successors);
  void compare_bits(std::size_t run, const CaseRecord& record, const BackendRecord& backend,
                    bool promised, bool same_bits);
  Finding& add(Finding finding, std::size_t run);

  const Report* now_;
  std::vector<std::string> names_;
  std::map<Place, std::vector<const Finding*>> current_;
  std::map<Place, std::vector<Finding>> earlier_;
  std::vector<Finding> regressions_;
  BaselineCounts counts_;
};

}  // namespace samebits
