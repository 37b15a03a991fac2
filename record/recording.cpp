#include "record/recording.h"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <limits>

#include "audit/launch.h"
#include "audit/private_folder.h"
#include "core/error.h"
#include "core/files.h"
#include "core/installation.h"
#include "record/losses.h"
#include "record/trace_file.h"
#include "suites/machine.h"

namespace samebits::record {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostUnseen = 64;

std::optional<std::int64_t> step_number(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (fault != std::errc() || end != text.data() + text.size() || number < 1) return std::nullopt;
  return number;
}

Heading heading_of(const Request& request) {
  Heading heading{.samebits_version = std::string(version()),
                  .name = request.name.empty() ? host_name() : request.name,
                  .started = utc_now(),
                  .command = request.command,
                  .flags = request.flags,
                  .machine = machine_facts(),
                  .environment = arithmetic_environment(),
                  .simulated_gpu = request.options.simulated_gpu};
  for (const char* name : {"PYTHONHASHSEED", "TF_DETERMINISTIC_OPS", "TF_ENABLE_ONEDNN_OPTS",
                           "TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS"}) {
    if (const char* value = std::getenv(name)) heading.environment.emplace(name, value);
  }
  return heading;
}

void require_place_for_trace(const fs::path& file) {
  require_writable(file);
  std::error_code ignored;
  if (!exists(file, ignored)) return;
  if (!is_regular_file(file, ignored)) {
    throw Error(
        fmt::format("{} is a pipe or a device, but the command's processes must share the "
                    "trace; name a file",
                    file.string()));
  }
  if (file_size(file, ignored) > 0 && !begins_as_trace(file)) {
    throw Error(
        fmt::format("{} is no trace, so it is not overwritten; name another file", file.string()));
  }
}

// Even if it does not exist yet. `require_writable` has refused a loop.
fs::path behind_links(fs::path file) {
  while (is_symlink(file)) file = file.parent_path() / read_symlink(file);
  return file;
}

// A new trace, which gives way to what was there before unless it is kept.
class Replacement {
 public:
  Replacement(const fs::path& file, const Heading& heading) : file_(behind_links(file)) {
    std::error_code fault;
    const fs::path aside = file_.parent_path() / fmt::format(".samebits-{}.old", getpid());
    rename(file_, aside, fault);
    if (!fault) {
      older_ = aside;
    } else if (fault != std::errc::no_such_file_or_directory) {
      throw Error(fmt::format("cannot replace {}: {}", file.string(), fault.message()));
    }
    try {
      id_ = create_trace(file_, heading);
    } catch (const std::exception&) {
      give_way();
      throw;
    }
    if (older_) permissions(file_, status(aside, fault).permissions(), fault);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (!kept_) give_way();
  }

  [[nodiscard]] const fs::path& file() const { return file_; }
  [[nodiscard]] std::uint64_t id() const { return id_; }

  void keep() {
    kept_ = true;
    if (older_) unlink(older_->c_str());
  }

 private:
  void give_way() const {
    std::error_code ignored;
    remove(file_, ignored);
    if (older_) rename(*older_, file_, ignored);
  }

  fs::path file_;
  std::optional<fs::path> older_;
  std::uint64_t id_ = 0;
  bool kept_ = false;
};

}  // namespace

void choose_judged_steps(std::string_view given, Options& options) {
  options.sample = given != "none";
  if (given == "none") return;
  if (given == "all") {
    options.judged_steps = {{1, std::numeric_limits<std::int64_t>::max()}};
    return;
  }
  for (std::size_t start = 0; start <= given.size();) {
    const std::string_view range = given.substr(start, given.find(',', start) - start);
    const std::size_t dash = range.find('-');
    const auto first = step_number(range.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : step_number(range.substr(dash + 1));
    if (!first || !last || *last < *first) {
      throw Error(fmt::format(
          "--judge takes none, all, or steps counted from 1 as in 3,7-9; \"{}\" is none of these",
          given));
    }
    options.judged_steps.emplace_back(*first, *last);
    start += range.size() + 1;
  }
}

Summary record_command(const Request& request) {
  require_place_for_trace(request.options.trace);
  const audit::PrivateFolder folder("record");
  Replacement trace(absolute(request.options.trace), heading_of(request));

  Options options = request.options;
  options.trace = trace.file();
  options.trace_id = trace.id();
  options.working_folder = fs::current_path();
  leave_options(folder.path(), options);
  expect_no_loss(folder.path());

  audit::Ended ended = audit::launch({.command = request.command,
                                      .folder = folder.path(),
                                      .stdout_to_stderr = request.stdout_to_stderr,
                                      .startup = "record/startup",
                                      .once_started = [&] { trace.keep(); }});

  ended.unseen.resize(std::min(ended.unseen.size(), kMostUnseen));
  Ending ending{.failure = ended.failure,
                .unseen = ended.unseen,
                .lost = ended.complaint.empty() ? loss_in(folder.path()) : ended.complaint};
  try {
    end_trace(trace.file(), ending, trace.id());
  } catch (const Error& error) {
    if (ending.lost.empty()) ending.lost = error.what();
  }
  return summary_of(request.options.trace, trace.id(), std::move(ending), ended.status);
}

}  // namespace samebits::record
