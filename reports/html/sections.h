// The sections of a report's page that need no script.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "reports/html/history.h"
#include "reports/html/shell.h"
#include "reports/views/gate_notes.h"
#include "reports/views/sections.h"

namespace samebits {

// In a list that unfolds. It is one piece of text, so it costs a browser little.
inline constexpr std::size_t kMostMachinesNamed = 1000;
inline constexpr std::size_t kMostNamesInNote = 6;

// findings_section.cpp

// Findings that pass for one reason.
struct Passing {
  const char* why;
  std::vector<Fold> folds;
};
// Known, requested and unproven ones, each apart.
std::vector<Passing> passing_of(const std::vector<Finding>& tolerated);

struct PageFindings {
  std::vector<Fold> faults;
  std::vector<Passing> passing;
  Notes twins;
  Context context;
};
PageSection findings_page_section(const PageFindings& findings, const Report& report,
                                  const ViewOptions& options);

// Opens the case in the matrix, among that library's backends or else among all.
Markup case_link(const std::string& id, const std::string& library, const std::string& words);

// notes_sections.cpp

// Absent machines and untested GPUs. Its body is empty if there are none.
PageSection untested_section(const Report& report);
// What changed since the baseline, and the policy's notes. Likewise.
PageSection gate_section(const Report& report, const Gate& gate);
Markup entries_of(const Notes& notes);

// audits_section.cpp

// Its body is empty if there are none.
PageSection audits_page_section(const Report& report);

// causes_section.cpp

PageSection causes_page_section(const Merged& merged, const Report& report);

// history_section.cpp

PageSection history_section(const History& history);
// "2026-01-31 23:59"
std::string time_text(const std::string& started);

}  // namespace samebits
