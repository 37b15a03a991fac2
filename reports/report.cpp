#include "reports/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <tuple>
#include <utility>

#include "core/error.h"
#include "reports/file/folders.h"
#include "reports/file/packing.h"
#include "reports/file/report_reader.h"
#include "reports/file/report_writer.h"
#include "reports/text.h"

namespace samebits {
namespace {

// Two runs are the same run if this is equal.
Digest share_cases(RunRecord& run, RecordPool& pool) {
  std::string content = run_head_text(run);
  for (Shared<CaseRecord>& record : run.cases) {
    const Digest digest = pool.share(record);
    content.append(reinterpret_cast<const char*>(&digest), sizeof digest);
  }
  return digest_of(content);
}

void mention(const Paths& passed_over) {
  if (passed_over.empty()) return;
  std::vector<std::string> names;
  for (const std::filesystem::path& file : passed_over) names.push_back(printable(file.string()));
  std::fputs(fmt::format("Not read as reports: {}\n", listed(names, 3)).c_str(), stderr);
}

Report read_unmerged(const Paths& files) {
  Report report;
  ReportReader reader;
  for (const std::filesystem::path& file : files) {
    reader.read(bytes_of_file(file, kMostReportBytes), file.string(), report);
  }
  return report;
}

}  // namespace

Report merge_runs(std::vector<RunRecord> runs, std::vector<Absentee> absent) {
  RecordPool pool;
  std::map<std::tuple<std::string, std::string, Digest>, RunRecord*> distinct;
  for (RunRecord& run : runs) {
    distinct.try_emplace({valid_utf8(run.name), run.started, share_cases(run, pool)}, &run);
  }
  Report report;
  for (const auto& [key, run] : distinct) report.runs.push_back(std::move(*run));
  std::ranges::sort(absent);
  absent.erase(std::ranges::unique(absent).begin(), absent.end());
  report.absent = std::move(absent);
  return report;
}

Report load_reports(const Paths& paths, const Paths& except) {
  if (paths.empty()) throw Error("no report was given");
  const ReportFiles found = report_files(paths, except);
  mention(found.passed_over);
  Report all = read_unmerged(found.files);
  return merge_runs(std::move(all.runs), std::move(all.absent));
}

void save_report(const std::filesystem::path& file, const Report& report) {
  write_packed(file, [&](const TextSink& sink) { write_report(report, sink); });
}

Report parse_report(std::string_view bytes, std::string_view source) {
  Report all;
  ReportReader().read(bytes_of_text(bytes), source, all);
  return merge_runs(std::move(all.runs), std::move(all.absent));
}

std::string serialize_report(const Report& report) {
  std::string text;
  write_report(report, [&text](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace samebits
