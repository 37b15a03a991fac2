// What the user asks of an audit, and how it reaches the audited processes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace samebits::audit {

struct Options {
  bool all = false;     // judge every call
  bool strict = false;  // `unproven` fails too
  // A line of JSON for each judged call.
  std::optional<std::filesystem::path> calls;
  // Made at the first finding, and only ever added to. Empty for no reproducers.
  std::filesystem::path reproducers = "samebits-findings";
  std::string name;  // as in `run`
  std::string label;
  std::vector<std::string> command;  // what is audited, for the report
};

// Only what a process needs: `all`, and the two paths, which become absolute.
void leave_options(const std::filesystem::path& folder, const Options& options);
Options options_in(const std::filesystem::path& folder);

}  // namespace samebits::audit
