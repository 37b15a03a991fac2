// Everything in a report that deserves a look, as data. The gate and the views share it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reports/compare/known.h"
#include "reports/report.h"

namespace samebits {

enum class FindingKind : std::uint8_t {
  judgement,  // graver than `rounding`
  crash,
  hang,
  error,
  broken_promise,
  different_inputs,
  // From here on, something went untested.
  broken_backend,
  nothing_judged,
  failed_program,  // of an audit
  untested_gpu,
  missing,  // the baseline had it
  // Only the gate raises those from here on.
  absent,
  odd_twin,
  required_backend,
  unequal_bits,
  unmatched_demand,
};

std::string_view name_of(FindingKind kind);

// For a finding of the gate about a machine that is gone, or about none.
inline constexpr std::size_t kNoRun = SIZE_MAX;

struct Finding {
  FindingKind kind = FindingKind::judgement;
  std::size_t run = 0;  // in Report::runs, or kNoRun
  std::string machine;  // that run's shown name
  std::string case_id;  // empty if it concerns no one case
  std::string backend;  // likewise
  // Every kind has one. A result that never came is a `bug` whose cause is its status; what went
  // untested is `unproven`.
  Shared<Judgement> judgement;
  SharedList<std::string> rerun;  // the arguments of samebits that run it again, if any do
  // These point into the list that was searched.
  const KnownFinding* known = nullptr;
  const KnownFinding* known_in_other_versions = nullptr;
  const AuditFinding* call = nullptr;  // if an audit found it; it points into the report
  // Further runs with the very same finding, where the gate has too many to list apart.
  std::vector<std::size_t> also_on;

  [[nodiscard]] bool requested() const;
  // Whether it fails the gate without --strict.
  [[nodiscard]] bool serious() const;
  [[nodiscard]] bool fails(bool strict) const { return serious() || (strict && !requested()); }
  // A known fault says nothing against the machine, but a program that meets it is hit by it.
  [[nodiscard]] bool known_in_suites() const { return known != nullptr && call == nullptr; }
};

// Of any kind but `judgement`. The subject is the operation, or else the GPU or family concerned.
Finding finding_of(FindingKind kind, const std::string& subject, const std::string& detail);

// Serious ones first, then by gravity; one for each backend concerned.
std::vector<Finding> findings_of(const Report& report, const KnownFindings& known);

// Of one outcome, with only `kind`, `judgement` and the known entries filled in.
std::vector<Finding> findings_of(const CaseRecord& record, const BackendRecord& backend,
                                 const Outcome& outcome, const KnownFindings& known);

// Of an audit, with all but `run` and `machine` filled in.
Finding finding_of(const AuditFinding& call, const BackendRecord& backend,
                   const KnownFindings& known);
std::vector<Finding> audit_findings_of(const RunRecord& run, const KnownFindings& known);

void sort_gravest_first(std::vector<Finding>& findings);
// Removes and returns those that do not fail.
std::vector<Finding> take_tolerated(std::vector<Finding>& findings, bool strict = false);

std::vector<std::string> rerun_arguments(const std::string& case_id, const BackendRecord& backend);

}  // namespace samebits
