// --html and --history, for every command that has a report to show.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "reports/html/page.h"

namespace samebits {

class PageOutput {
 public:
  void declare(Flags& flags);

  // Reads the history, and fails now, before the work, if the page could not be written or would
  // replace one of the command's other files.
  void prepare(std::vector<std::filesystem::path> inputs,
               const std::vector<std::optional<std::filesystem::path>>& others);

  // These do nothing without --html.
  void write(const std::function<std::string(const PageOptions&)>& make,
             const OutputFlags& flags) const;
  void announce() const;

 private:
  std::optional<std::filesystem::path> file_;
  std::vector<std::filesystem::path> history_paths_;
  std::vector<Report> history_;
};

}  // namespace samebits
