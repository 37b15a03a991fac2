// A report folded for a page: machines with equal results form a group, and so do their backends.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "reports/html/standing.h"
#include "reports/report.h"

namespace samebits {

// A case's results beyond these keep only their verdict.
inline constexpr std::size_t kMostResultsInCase = 64;

// A column's character for a case that it did not run, and for the case's first result.
inline constexpr char kNoResult = ' ';
inline constexpr char kFirstResult = '0';

// What some backends of one library gave in one case, shown by the first of them.
struct MatrixResult {
  const CaseRecord* record = nullptr;
  const BackendRecord* backend = nullptr;
  const Outcome* outcome = nullptr;
  Standing standing;
  bool surplus = false;  // it stands for other bits too
};

struct MatrixRow {
  const CaseRecord* record = nullptr;
  std::vector<MatrixResult> results;
};

// Backends of one library.
struct MatrixColumn {
  std::vector<const BackendRecord*> backends;
  std::string cells;             // a character for each row
  std::size_t surplus_bits = 0;  // a digest of the hashes that its cells do not tell
};

struct MachineGroup {
  std::vector<std::size_t> runs;
  std::vector<MatrixColumn> columns;  // of the first run
  bool faulty = false;
  bool threads_differ = false;  // its machines have different counts above one
};

// Points into the report. Bits that change between repeats tell no machines apart.
class Matrix {
 public:
  Matrix(const Report& report, const KnownFindings& known);

  [[nodiscard]] const std::vector<MatrixRow>& rows() const { return rows_; }
  // Those with a fault first, then the largest.
  [[nodiscard]] const std::vector<MachineGroup>& groups() const { return groups_; }
  [[nodiscard]] std::size_t row_of(const CaseRecord& record) const;

 private:
  using CaseKey = std::pair<std::string_view, std::string_view>;

  [[nodiscard]] CaseKey key_of(const CaseRecord& record) const;
  char cell_of(std::size_t row, MatrixResult result);
  MachineGroup group_of(const RunRecord& run, const KnownFindings& known);

  bool several_suite_versions_ = false;
  std::map<CaseKey, std::size_t> positions_;
  std::vector<MatrixRow> rows_;
  std::vector<std::map<std::string, char>> cells_;  // for each row, by what tells results apart
  std::vector<MachineGroup> groups_;
};

}  // namespace samebits
