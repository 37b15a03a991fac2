#include "reports/html/matrix.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "reports/machines.h"
#include "reports/views/summary.h"

namespace samebits {
namespace {

static_assert(kFirstResult + kMostResultsInCase + kHeadings.size() <=
              std::numeric_limits<signed char>::max());

std::vector<MatrixColumn> joined_columns(std::vector<MatrixColumn> columns) {
  std::vector<MatrixColumn> joined;
  for (MatrixColumn& column : columns) {
    const auto equal = std::ranges::find_if(joined, [&](const MatrixColumn& other) {
      return other.cells == column.cells && other.surplus_bits == column.surplus_bits &&
             library_of(*other.backends.front()) == library_of(*column.backends.front());
    });
    if (equal == joined.end()) {
      joined.push_back(std::move(column));
    } else {
      equal->backends.push_back(column.backends.front());
    }
  }
  return joined;
}

std::string fingerprint_of(const MachineGroup& group) {
  std::string fingerprint;
  for (const MatrixColumn& column : group.columns) {
    for (const BackendRecord* backend : column.backends)
      fingerprint += name_on_any_machine(*backend) + "\n";
    fingerprint += column.cells + std::to_string(column.surplus_bits) + "\n";
  }
  return fingerprint;
}

}  // namespace

Matrix::Matrix(const Report& report, const KnownFindings& known) {
  several_suite_versions_ = std::ranges::any_of(report.runs, [&](const RunRecord& run) {
    return run.suite_version != report.runs.front().suite_version;
  });
  for (const RunRecord& run : report.runs) {
    for (const CaseRecord& record : run.cases) {
      if (positions_.try_emplace(key_of(record), rows_.size()).second) rows_.push_back({&record});
    }
  }
  cells_.resize(rows_.size());
  std::map<std::string, std::size_t> seen;
  for (std::size_t run = 0; run < report.runs.size(); ++run) {
    MachineGroup group = group_of(report.runs[run], known);
    const auto [position, is_new] = seen.try_emplace(fingerprint_of(group), groups_.size());
    if (is_new) groups_.push_back(std::move(group));
    MachineGroup& own = groups_[position->second];
    own.runs.push_back(run);
    own.threads_differ |= !std::ranges::is_permutation(report.runs[run].backends,
                                                       report.runs[own.runs.front()].backends, {},
                                                       &BackendRecord::name, &BackendRecord::name);
  }
  std::ranges::stable_sort(groups_, std::greater(), [](const MachineGroup& group) {
    return std::tuple(group.faulty, group.runs.size());
  });
}

std::size_t Matrix::row_of(const CaseRecord& record) const { return positions_.at(key_of(record)); }

// Suite versions may mean different cases by one id.
Matrix::CaseKey Matrix::key_of(const CaseRecord& record) const {
  return {record.id, several_suite_versions_ ? std::string_view(record.input_hash) : ""};
}

char Matrix::cell_of(std::size_t row, MatrixResult result) {
  const Outcome& outcome = *result.outcome;
  std::vector<MatrixResult>& results = rows_[row].results;
  std::string key = library_of(*result.backend) + "\n" + result.standing.title() + "\n" +
                    (outcome.repeatable ? outcome.output_hash : "varies");
  if (results.size() >= kMostResultsInCase && !cells_[row].contains(key)) {
    key = result.standing.heading();
    result.surplus = true;
  }
  const auto [cell, is_new] =
      cells_[row].try_emplace(key, static_cast<char>(kFirstResult + results.size()));
  if (is_new) results.push_back(std::move(result));
  return cell->second;
}

MachineGroup Matrix::group_of(const RunRecord& run, const KnownFindings& known) {
  MachineGroup group;
  std::map<std::string_view, std::size_t> positions;
  for (const BackendRecord& backend : run.backends) {
    positions.emplace(backend.name, group.columns.size());
    group.columns.push_back({{&backend}, std::string(rows_.size(), kNoResult)});
  }
  for (const CaseRecord& record : run.cases) {
    const std::size_t row = row_of(record);
    for (const auto& [names, shared_outcome] : record.results) {
      const Outcome& outcome = shared_outcome;
      if (outcome.status == Status::unsupported) continue;
      const BackendRecord* previous = nullptr;
      char cell = kNoResult;
      for (const std::string& name : names) {
        MatrixColumn& column = group.columns[positions.at(name)];
        const BackendRecord& backend = *column.backends.front();
        // Most backends of a fleet just repeat their neighbour's cell.
        if (previous == nullptr || !is_sound(outcome) || previous->family != backend.family ||
            previous->promise != backend.promise) {
          const Standing standing = standing_of(record, backend, outcome, known);
          group.faulty = group.faulty || standing.tone() == Tone::bad;
          cell = cell_of(row, {&record, &backend, &outcome, standing});
        }
        column.cells[row] = cell;
        if (rows_[row].results[cell - kFirstResult].surplus && outcome.repeatable) {
          column.surplus_bits += std::hash<std::string>()(record.id + outcome.output_hash);
        }
        previous = &backend;
      }
    }
  }
  group.columns = joined_columns(std::move(group.columns));
  return group;
}

}  // namespace samebits
