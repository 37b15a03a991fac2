#include "cli/page_output.h"

#include "cli/output.h"
#include "core/files.h"

namespace samebits {

void PageOutput::declare(Flags& flags) {
  flags.path("--html", file_, "Write one self-contained web page here", "PAGE");
  flags.paths(
      "--history", history_paths_,
      "Earlier nights for the page, as a report or a folder: shown, but not merged or gated");
  flags.needs("--history", "--html");
}

void PageOutput::prepare(std::vector<std::filesystem::path> inputs,
                         const std::vector<std::optional<std::filesystem::path>>& others) {
  if (!file_) return;
  inputs.insert(inputs.end(), history_paths_.begin(), history_paths_.end());
  for (const auto& other : others) {
    if (other) inputs.push_back(*other);
  }
  require_own_file("--html", *file_, inputs);
  for (const std::filesystem::path& path : history_paths_) {
    // So it is on the first night.
    if (is_directory(path) && is_empty(path)) continue;
    history_.push_back(load_reports({path}));
  }
}

void PageOutput::write(const std::function<std::string(const PageOptions&)>& make,
                       const OutputFlags& flags) const {
  if (!file_) return;
  PageOptions options{.view = view_options(flags)};
  for (const Report& report : history_) options.earlier.push_back(&report);
  write_file_atomically(*file_, make(options));
}

void PageOutput::announce() const {
  if (file_) samebits::announce(*file_);
}

}  // namespace samebits
