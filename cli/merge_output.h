// What `merge` and `fleet` both do with a merged report.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "cli/page_output.h"
#include "reports/report.h"

namespace samebits {

struct MergeOutput {
  std::optional<std::filesystem::path> file;
  std::vector<std::string> expected;
  PageOutput page;

  void declare(Flags& flags, const std::string& file_help);
  // Fails now, before the work, on what could not be written.
  void prepare(const std::vector<std::filesystem::path>& inputs = {});
  // Writes the files and prints the summary.
  void deliver(const Report& report, const OutputFlags& flags) const;
};

}  // namespace samebits
