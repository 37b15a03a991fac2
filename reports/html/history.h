// What changed from night to night, with machines that changed alike folded together.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "reports/compare/known.h"
#include "reports/html/nights.h"
#include "reports/settings.h"

namespace samebits {

// The ids of cases, by what happened to them. They point into the reports.
using CasesByFate = std::map<std::string, std::set<std::string_view>>;

// From one run of a machine to its next.
struct Change {
  CasesByFate worse;   // "rounding, then bug (dropped-term)"
  CasesByFate better;  // likewise
  CasesByFate lost;    // "no longer run"
  CasesByFate bits;    // by measured cause
  CasesByFate other;   // a verdict that is neither a new nor a mended fault; new cases and inputs
  std::set<SettingChange> settings;  // a backend that came or went is one

  auto operator<=>(const Change&) const = default;
};

struct HistoryRow {
  struct Step {
    bool ran = false;
    std::optional<std::size_t> change;  // in History::changes; nothing for a first run

    auto operator<=>(const Step&) const = default;
  };

  std::string label;
  std::vector<std::string> machines;  // as each was last called
  std::vector<Step> steps;            // one for each night
};

struct History {
  std::vector<std::string> nights;
  std::vector<Change> changes;   // distinct
  std::vector<HistoryRow> rows;  // those that got worse first, then the largest
};

History history_of(const Timeline& timeline, const KnownFindings& known);

}  // namespace samebits
