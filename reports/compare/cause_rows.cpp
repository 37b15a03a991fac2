#include "reports/compare/cause_rows.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace samebits {
namespace {

using Splits = std::vector<const Split*>;

const Explanation& explanation_in(const Split* split) { return split->explanation.value(); }

std::string family_of(const Split* split) {
  return explanation_in(split).contrast.step.empty() ? split->record->operation : "adam";
}

CauseRow row_of(const Splits& splits) {
  CauseRow row{.splits = splits.size()};
  std::map<std::string_view, std::size_t> remedies;
  for (const Split* split : splits) {
    if (std::ranges::count(row.operations, split->record->operation) == 0) {
      row.operations.push_back(split->record->operation);
    }
    if (explanation_in(split).replayed) ++row.replayed;
    if (!split->remedy.empty()) ++remedies[split->remedy];
  }
  const Split* example = std::ranges::max(splits, {}, [&](const Split* split) {
    const Contrast& contrast = explanation_in(split).contrast;
    return std::tuple(remedies[split->remedy], contrast.replayed,
                      split->record->id.find("/float32/") != std::string::npos,
                      -std::ssize(contrast.sentence));
  });
  row.example = example->record->id;
  row.explanation = explanation_in(example);
  row.remedy = example->remedy;
  row.remedied = remedies[example->remedy];
  return row;
}

// The commonest questions come first.
int rank_of(const std::string& family) {
  if (family == "sum") return 0;
  if (family == "adam") return 1;
  return family == "dot" ? 2 : 3;
}

}  // namespace

Causes causes_of(const Comparison& comparison) {
  Causes causes;
  std::map<std::string, std::map<std::pair<std::string, std::string>, Splits>> families;
  for (const Split& split : comparison.cases) {
    if (split.groups.size() < 2 || split.ruling.verdict == Verdict::state) continue;
    ++causes.splits;
    if (split.explanation || !split.ruling.cause.empty()) ++causes.explained;
    if (!split.explanation) continue;
    const Contrast& contrast = split.explanation->contrast;
    families[family_of(&split)][{contrast.cause, contrast.step}].push_back(&split);
  }
  std::vector<std::pair<std::tuple<std::size_t, int, bool>, CauseRow>> ranked;
  for (const auto& [family, kinds] : families) {
    std::vector<CauseRow> rows;
    for (const auto& [kind, splits] : kinds) rows.push_back(row_of(splits));
    std::ranges::stable_sort(rows, std::greater(), &CauseRow::splits);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      ranked.emplace_back(std::tuple(k, rank_of(family), rows[k].replayed == 0), rows[k]);
    }
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& entry) { return entry.first; });
  for (auto& [rank, row] : ranked) causes.rows.push_back(std::move(row));
  return causes;
}

}  // namespace samebits
