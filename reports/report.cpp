#include "reports/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/error.h"
#include "core/files.h"
#include "core/hash.h"
#include "reports/text.h"

namespace samebits {

Report merge_runs(std::vector<RunRecord> runs, std::vector<Absentee> absent) {
  // Only runs that share a name and a start need the cost of a fingerprint.
  std::map<std::pair<std::string, std::string>, std::vector<RunRecord*>> namesakes;
  for (RunRecord& run : runs) namesakes[{valid_utf8(run.name), run.started}].push_back(&run);
  Report report;
  for (const auto& [key, alike] : namesakes) {
    std::map<std::uint64_t, RunRecord*> distinct;
    for (RunRecord* run : alike) {
      distinct.emplace(alike.size() == 1 ? 0 : Hash().add(serialize_run(*run)).value(), run);
    }
    for (const auto& [fingerprint, run] : distinct) report.runs.push_back(std::move(*run));
  }
  std::ranges::sort(absent);
  absent.erase(std::ranges::unique(absent).begin(), absent.end());
  report.absent = std::move(absent);
  return report;
}

Report load_reports(const std::vector<std::filesystem::path>& files) {
  if (files.empty()) throw Error("no report was given");
  std::vector<RunRecord> runs;
  std::vector<Absentee> absent;
  for (const std::filesystem::path& file : files) {
    Report report = parse_report(read_file(file, kMostReportBytes), file.string());
    for (RunRecord& run : report.runs) runs.push_back(std::move(run));
    absent.insert(absent.end(), report.absent.begin(), report.absent.end());
  }
  return merge_runs(std::move(runs), std::move(absent));
}

void save_report(const std::filesystem::path& file, const Report& report) {
  const std::string text = serialize_report(report);
  if (text.size() > kMostReportBytes) {
    throw Error(
        fmt::format("cannot write {}: at {} bytes it would be over the limit of {} for "
                    "reading it back; merge fewer reports at a time",
                    file.string(), text.size(), kMostReportBytes));
  }
  write_file_atomically(file, text);
}

}  // namespace samebits
