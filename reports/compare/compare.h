// Groups backends and machines by equal bits, and gives each split a verdict.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "reports/compare/causes.h"
#include "reports/compare/factors.h"
#include "reports/compare/known.h"
#include "reports/compare/members.h"
#include "reports/compare/parting.h"
#include "reports/ruling.h"

namespace samebits {

struct Split {
  const CaseRecord* record = nullptr;  // the first run's
  std::vector<Group> groups;
  bool same_bits = false;  // every member was judged, and gave one output every time
  Ruling ruling;
  Ruling without_known;  // what the ruling would be but for known findings
  // The members did not all get one problem, but some that did still differ in bits.
  bool rounding_within = false;
  std::vector<Factors> goes_with;
  std::optional<Parting> parting;  // where it was measured for `rng-layout`
  std::optional<Explanation> explanation;
  std::string remedy;  // the settings under which PyTorch's members agree

  [[nodiscard]] bool unremarkable() const { return ruling.verdict == Verdict::identical; }
};

struct Comparison {
  // Every case that two runs attempted, or two backends if the report has one run.
  std::vector<Split> cases;
  std::size_t not_everywhere = 0;  // compared, but without some of the runs
  std::size_t alone = 0;           // left out: there was nothing to compare them with
  std::size_t redefined = 0;       // left out: other suite versions gave them other inputs
};

struct CompareOptions {
  const KnownFindings* known = nullptr;
  std::string library;  // if given, only the backends with this library_of()
};

// For valid results whose fingerprints give no contrast. Empty unless it is certain.
std::string cause_of_rounding(const std::vector<Member>& members);

// The result points into the report.
Comparison compare(const Report& report, const CompareOptions& options);

}  // namespace samebits
