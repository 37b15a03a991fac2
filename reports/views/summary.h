// The counts and the answers that the terminal and JSON views both give.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "reports/compare/cause_rows.h"
#include "reports/compare/compare.h"
#include "reports/gate/gate.h"

namespace samebits {

// Each result or case is counted under exactly one of these.
inline constexpr std::array<std::string_view, 13> kHeadings{
    "identical", "exact", "rounding", "requested", "unproven", "precision",  "state",
    "bug",       "error", "crash",    "hang",      "known",    "unsupported"};

class Tally {
 public:
  void add(std::string_view heading, std::size_t count = 1);
  void add(const Tally& other);
  [[nodiscard]] std::size_t of(std::string_view heading) const;
  [[nodiscard]] std::size_t total() const;

 private:
  std::array<std::size_t, kHeadings.size()> counts_{};
};

// "known" only if known findings are all that is wrong.
std::string_view heading_of(const Ruling& ruling, const Ruling& without_known);

struct BackendRow {
  std::string name;
  Tally tally;
  Ruling ruling;  // without known findings
};

// Each result against the reference.
struct Results {
  std::vector<BackendRow> backends;  // those of one name share a row
  Tally tally;
  std::size_t cases = 0;
  Ruling ruling;  // the gravest of all results and findings that is not known
};

Results results_of(const Report& report, const std::vector<Finding>& findings);

struct OperationRow {
  std::string operation;
  Tally tally;
  Ruling ruling;  // without known findings
  bool rounding_within = false;
  std::vector<Factors> goes_with;
};

// One library's results against each other.
struct Agreement {
  std::string library;                   // empty for all backends together
  std::vector<OperationRow> operations;  // gravest first
  Tally differing;                       // the cases without the same bits throughout
  std::size_t cases = 0;
  Ruling ruling;  // without known findings
  std::vector<Factors> goes_with;
  Causes causes;
  // Cases that backends of one name ran on several machines, and those in which they differ.
  std::size_t like_for_like = 0;
  std::size_t like_for_like_differing = 0;
};

Agreement agreement_of(const Comparison& comparison, const std::string& library);

// Among PyTorch's backends.
Causes torch_causes(const Report& report);

// Each library_of() once, simulated GPUs and PyTorch first.
std::vector<std::string> libraries_in(const Report& report);

struct Merged {
  Comparison all;
  // Those with something to compare, simulated GPUs and PyTorch first; failing any, all backends
  // together.
  std::vector<Agreement> libraries;
  Ruling ruling;
};

// Sees each library's comparison, which is too large to keep.
using LibraryVisitor = std::function<void(const std::string&, const Comparison&)>;

Merged merged_of(const Report& report, const KnownFindings& known,
                 const std::vector<Finding>& findings, const LibraryVisitor& visit = {});

std::vector<Finding> all_findings(const Gate& gate);

}  // namespace samebits
