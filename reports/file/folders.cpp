#include "reports/file/folders.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <string>

#include "core/error.h"
#include "reports/text.h"

namespace samebits {
namespace {

namespace fs = std::filesystem;

// Those that cannot be read are here so that they are refused, and not passed over.
constexpr std::array<std::string_view, 7> kReportEndings{
    ".json", ".json.gz", ".json.zst", ".json.zstd", ".json.xz", ".json.bz2", ".json.zip"};

bool named_like_a_report(const fs::path& file) {
  std::string name = file.filename().string();
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return std::ranges::any_of(kReportEndings, [&](auto ending) { return name.ends_with(ending); });
}

[[noreturn]] void refuse_path(const fs::path& path, std::string_view cause) {
  throw Error(fmt::format("cannot read {}: {}", printable(path.string()), cause));
}

Paths visible_entries(const fs::path& folder) {
  Paths entries;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure), end; entry != end; entry.increment(failure)) {
    if (!entry->path().filename().string().starts_with('.')) entries.push_back(entry->path());
  }
  if (failure) refuse_path(folder, failure.message());
  std::ranges::sort(entries);
  return entries;
}

void add_folder(const fs::path& top, const Paths& except, ReportFiles& found) {
  const std::size_t before = found.files.size();
  std::set<fs::path> seen;  // links can lead in a circle
  std::error_code ignored;
  for (Paths folders{top}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    if (!seen.insert(fs::canonical(folder, ignored)).second) continue;
    for (const fs::path& entry : visible_entries(folder)) {
      const auto is_entry = [&](const fs::path& other) {
        return fs::equivalent(entry, other, ignored);
      };
      if (fs::is_directory(entry, ignored)) {
        folders.push_back(entry);
      } else if (!named_like_a_report(entry) || std::ranges::any_of(except, is_entry)) {
        found.passed_over.push_back(entry);
      } else if (fs::is_other(entry, ignored)) {
        refuse_path(entry, "it is not a regular file");  // a pipe would be waited on for ever
      } else {
        found.files.push_back(entry);
      }
    }
  }
  if (found.files.size() == before) {
    refuse_path(top, "the folder holds no report (*.json, *.json.gz or *.json.zst)");
  }
}

}  // namespace

ReportFiles report_files(const Paths& given, const Paths& except) {
  ReportFiles found;
  std::error_code ignored;
  for (const fs::path& path : given) {
    if (path == "-") {
      found.files.emplace_back("/dev/stdin");
    } else if (fs::is_directory(path, ignored)) {
      add_folder(path, except, found);
    } else {
      found.files.push_back(path);
    }
  }
  return found;
}

}  // namespace samebits
