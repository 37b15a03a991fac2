// One audit from start to end, over however many processes. Each of them is given the session's
// folder, reads the options there and writes into its journal.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>

#include "audit/options.h"
#include "audit/private_folder.h"
#include "reports/views/views.h"

namespace samebits::audit {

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

  // For samebits_hook_begin. It is absolute.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }

  // From the journal as it stands, whether or not the processes ended well. `failure` is empty,
  // or follows "the program": "exited with status 3", "raised ValueError".
  [[nodiscard]] Conclusion conclude(const std::string& failure = "") const;

 private:
  Options options_;
  PrivateFolder folder_{"audit"};
  std::filesystem::path working_folder_;
  RunRecord run_;  // what is known at the start
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Like samebits_hook_unseen, for a process that has no hook.
void note_unseen(const std::filesystem::path& folder, std::string_view kind, std::string_view name);

}  // namespace samebits::audit
