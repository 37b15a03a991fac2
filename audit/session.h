// One audit from start to end, over however many processes. Each of them is given the session's
// folder, reads the options there and leaves its journal there.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/views/views.h"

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

struct Conclusion {
  Report report;  // of one run
  // 0; 1 for a finding that fails; 2 if the program failed or no operation was judged.
  int status = 0;
  bool strict = false;

  [[nodiscard]] std::string text(const ViewOptions& view = {}) const;
  [[nodiscard]] std::string json(const ViewOptions& view = {}) const;
};

class Session {
 public:
  // Makes a private temporary folder. Throws Error if that, or the file of calls, cannot be made.
  explicit Session(Options options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Removes the folder, unless this process is a fork of the one that made it.
  ~Session();

  // For samebits_hook_begin. It is absolute.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  // From the journals as they stand, whether or not their processes ended well. `failure` is empty,
  // or follows "the program": "exited with status 3", "raised ValueError".
  [[nodiscard]] Conclusion conclude(const std::string& failure = "") const;

 private:
  Options options_;
  std::filesystem::path folder_;
  int owner_;  // a process id
  std::string started_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Like samebits_hook_unseen, for a process that has no hook.
void note_unseen(const std::filesystem::path& folder, std::string_view kind, std::string_view name);

}  // namespace samebits::audit
