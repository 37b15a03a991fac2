// Which files a list of files and folders stands for. docs/reports.md gives the rules.
#pragma once

#include <filesystem>
#include <vector>

namespace samebits {

using Paths = std::vector<std::filesystem::path>;

struct ReportFiles {
  Paths files;
  Paths passed_over;  // in the folders, other than hidden ones
};

// `except` is passed over where a folder holds it. Throws an Error for a folder with no report.
ReportFiles report_files(const Paths& given, const Paths& except);

}  // namespace samebits
