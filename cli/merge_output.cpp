#include "cli/merge_output.h"

#include "cli/output.h"
#include "core/files.h"

namespace samebits {

void MergeOutput::declare(Flags& flags, const std::string& file_help) {
  flags.path("-o,--output", file, file_help);
  flags.words("--expect", "NAME", expected, "List this machine as dead if it gave no report");
  page.declare(flags);
}

void MergeOutput::prepare(const std::vector<std::filesystem::path>& inputs) {
  if (file) require_writable(*file);
  page.prepare(inputs, {file});
}

void MergeOutput::deliver(const Report& report, const OutputFlags& flags) const {
  if (file) save_report(*file, report);
  page.write(
      [&](const PageOptions& options) {
        return merge_page(report, shipped_known_findings(), options);
      },
      flags);
  print((flags.json ? merge_json : merge_text)(report, shipped_known_findings(),
                                               view_options(flags)));
  if (file) announce(*file);
  page.announce();
}

}  // namespace samebits
