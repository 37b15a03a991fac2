// Reports: one run or many, in memory and on disk. docs/reports.md describes the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "suites/record.h"

namespace samebits {

inline constexpr std::string_view kReportFormat = "samebits-report";
inline constexpr int kReportVersion = 3;
inline constexpr std::size_t kMostReportBytes = std::size_t{1} << 30;  // as stored

enum class Absence : std::uint8_t {
  dead,    // it went away, or nothing was heard from it
  slow,    // it had not finished in time
  failed,  // samebits could not run there, or what it sent is no report
};

// A machine that was asked for a run and gave none. A report that lists one is partial.
struct Absentee {
  std::string name;
  std::string label;  // empty if unknown
  Absence why = Absence::dead;
  std::string detail;

  auto operator<=>(const Absentee&) const = default;
};

struct Report {
  std::vector<RunRecord> runs;
  std::vector<Absentee> absent;
};

// Where spelling everything out for each run stops: files and JSON views then fold what is equal.
inline bool is_large(const Report& report) { return report.runs.size() > 32; }

// Both in an order that depends on their content alone, with copies dropped. Equal cases, and equal
// outcomes, come to share one address.
Report merge_runs(std::vector<RunRecord> runs, std::vector<Absentee> absent = {});

// Reads and merges files, which may be compressed, and the reports in folders. A file in `except`
// is read only if it is named itself. Says on stderr what it passed over in a folder. Throws an
// Error that names the file, the place and the cause.
Report load_reports(const std::vector<std::filesystem::path>& paths,
                    const std::vector<std::filesystem::path>& except = {});
// Compressed, if the name ends in .gz or .zst.
void save_report(const std::filesystem::path& file, const Report& report);

// The same without the file system. `source` names the bytes in errors.
Report parse_report(std::string_view bytes, std::string_view source);
std::string serialize_report(const Report& report);

}  // namespace samebits
