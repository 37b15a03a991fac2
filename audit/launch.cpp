#include "audit/launch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <fstream>
#include <thread>

#include "core/error.h"
#include "core/files.h"
#include "core/installation.h"
#include "core/process.h"
#include "core/process_tree.h"
#include "core/spawning.h"

namespace samebits::audit {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::array kForwarded{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
constexpr std::size_t kMostComplaintBytes = std::size_t{1} << 20;
constexpr std::size_t kQuotedBytes = 80;

std::atomic<pid_t> running_child = 0;
std::atomic<bool> told_to_stop = false;

void forward_signal(int number, siginfo_t* origin, void* /*context*/) {
  // A key on the terminal has reached the whole process group already.
  const bool from_keyboard = origin->si_code == SI_KERNEL && number != SIGHUP;
  const pid_t child = running_child;
  if (number != SIGUSR1 && number != SIGUSR2) told_to_stop = true;
  if (child > 0 && !from_keyboard && origin->si_pid != child) kill(child, number);
}

// While it lives, the command decides what a signal means.
class Forwarding {
 public:
  explicit Forwarding(pid_t child) {
    running_child = child;
    for (std::size_t i = 0; i < kForwarded.size(); ++i) {
      sigaction(kForwarded[i], nullptr, &before_[i]);
      if (before_[i].sa_handler == SIG_IGN) continue;  // as under nohup
      struct sigaction action{};
      action.sa_sigaction = forward_signal;
      action.sa_flags = SA_SIGINFO | SA_RESTART;
      sigaction(kForwarded[i], &action, nullptr);
    }
  }
  Forwarding(const Forwarding&) = delete;
  Forwarding& operator=(const Forwarding&) = delete;
  ~Forwarding() {
    running_child = 0;
    for (std::size_t i = 0; i < kForwarded.size(); ++i) {
      sigaction(kForwarded[i], &before_[i], nullptr);
    }
  }

 private:
  std::array<struct sigaction, kForwarded.size()> before_{};
};

std::string python_path() {
  const std::string startup = (data_directory() / "kernels/torch/startup").string();
  if (std::error_code ignored; !fs::exists(startup + "/sitecustomize.py", ignored)) {
    throw Error(startup + "/sitecustomize.py is missing; build or install samebits again");
  }
  if (startup.find(':') != std::string::npos) {
    throw Error("PYTHONPATH cannot hold " + startup + "; move samebits to a path without a colon");
  }
  const char* users = std::getenv("PYTHONPATH");
  return users == nullptr || *users == '\0' ? startup : startup + ":" + users;
}

int opened(const fs::path& file, int flags = O_WRONLY | O_CREAT | O_TRUNC) {
  const int number = open(file.c_str(), flags | O_CLOEXEC, 0600);
  if (number < 0) {
    throw Error(
        fmt::format("cannot open {}: {}", file.string(), std::generic_category().message(errno)));
  }
  return number;
}

// Negative if the command has this process's own.
int opened_output(const Launch& request) {
  if (request.stdout_file) return opened(*request.stdout_file);
  return request.stdout_to_stderr ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3) : -1;
}

pid_t start_command(const Launch& request) {
  std::vector<std::string> words = request.command;
  const std::vector<char*> argv = pointers_to(words);
  const std::string package =
      request.startup.empty() ? "" : (data_directory() / request.startup).string();
  Facts added{{request.portable ? "SAMEBITS_PORTABLE" : "SAMEBITS_AUDIT", request.folder.string()},
              {"PYTHONPATH", python_path()}};
  if (!request.portable) added["SAMEBITS_STARTUP"] = package;
  added.insert(request.environment.begin(), request.environment.end());
  std::vector<std::string> variables = environment_with(added);
  const std::vector<char*> envp = pointers_to(variables);
  const Descriptor output(opened_output(request));
  const Descriptor errors(request.stderr_file ? opened(*request.stderr_file) : -1);
  const Descriptor input(request.stderr_file ? opened("/dev/null", O_RDONLY) : -1);

  // A failed exec writes its errno to this pipe; a successful one closes it.
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot open a pipe: too many open files");
  const Descriptor failure_in(ends[0]);
  std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, the command's status is lost
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(127);
    std::signal(SIGXFSZ, SIG_DFL);
    if (output.number() >= 0) dup2(output.number(), STDOUT_FILENO);
    if (errors.number() >= 0) dup2(errors.number(), STDERR_FILENO);
    if (input.number() >= 0) dup2(input.number(), STDIN_FILENO);
    execvpe(argv[0], argv.data(), envp.data());
    const int reason = errno;
    _exit(write(ends[1], &reason, sizeof reason) < 0 ? 126 : 127);
  }
  int failure = child < 0 ? errno : 0;
  close(ends[1]);
  if (child > 0 && read(failure_in.number(), &failure, sizeof failure) > 0) {
    waitpid(child, nullptr, 0);
  }
  if (failure != 0) {
    throw Error(fmt::format(
        "cannot start {}: {}{}", words[0], std::generic_category().message(failure),
        words[0].ends_with(".py") ? "; name its Python first, as in: -- python train.py" : ""));
  }
  return child;
}

// Finds the processes that the start-up code does not reach: those of `python -I`, of a replaced
// PYTHONPATH, or of C++.
class Lookout {
 public:
  Lookout(pid_t root, fs::path folder) : root_(root), folder_(std::move(folder)) {}

  // Looks ever more rarely, since that reads all of /proc.
  void look_if_due() {
    const auto now = std::chrono::steady_clock::now();
    if (now < last_ + pause_) return;
    last_ = now;
    pause_ = std::min(pause_ + 20ms, 2000ms);
    for (const pid_t id : family_of(root_)) {
      if (!settled_.contains(id)) look_at(id);
    }
  }

  // The audit ends with the command, whatever that has left running.
  void note_stragglers() {
    std::error_code ignored;
    for (const fs::directory_entry& mark : fs::directory_iterator(folder_ / "hook", ignored)) {
      const fs::path process = "/proc" / mark.path().filename();
      if (has_loaded(process, kTorch)) note(process, "still running when the command ended");
    }
  }

  [[nodiscard]] const std::vector<std::string>& unseen() const { return unseen_; }

 private:
  static constexpr std::string_view kTorch = "/libtorch_cpu.so";

  static bool has_loaded(const fs::path& process, std::string_view library) {
    std::ifstream maps(process / "maps");
    for (std::string line; std::getline(maps, line);) {
      if (line.ends_with(library)) return true;
    }
    return false;
  }

  void look_at(pid_t id) {
    const fs::path process = fmt::format("/proc/{}", id);
    // Asked first, so that a process which ends in between is not taken for one without it.
    const bool has_hook = has_loaded(process, "/libsamebits.so");
    // For a moment after it is started, a process still shows its parent's libraries.
    if (!has_loaded(process, kTorch) || seen_once_.insert(id).second) return;
    settled_.insert(id);
    // The start-up code leaves this mark before it imports torch.
    std::error_code ignored;
    if (has_hook || fs::exists(folder_ / "hook" / process.filename(), ignored)) return;
    note(process, "-I, -E, -S, a new PYTHONPATH, or no Python");
  }

  void note(const fs::path& process, std::string_view why) {
    std::string words;
    std::getline(std::ifstream(process / "cmdline"), words);
    if (words.ends_with('\0')) words.pop_back();
    std::ranges::replace(words, '\0', ' ');
    words.erase(0, words.rfind('/', words.find(' ')) + 1);
    words.resize(std::min(words.size(), kQuotedBytes));
    unseen_.push_back(fmt::format("{} ({})", words, why));
  }

  pid_t root_;
  fs::path folder_;
  std::vector<std::string> unseen_;
  std::set<pid_t> seen_once_;
  std::set<pid_t> settled_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::chrono::milliseconds pause_ = 100ms;
};

std::string complaint_in(const fs::path& folder) {
  const fs::path file = folder / "hook/failure";
  if (!fs::exists(file)) return "";
  const std::string complaint = read_file(file, kMostComplaintBytes);
  return complaint.empty() ? "a process of the command could not load samebits" : complaint;
}

}  // namespace

Ended launch(const Launch& request) {
  fs::create_directory(request.folder / "hook");
  const pid_t child = start_command(request);
  const Forwarding forwarding(child);
  if (request.once_started) request.once_started();
  Lookout lookout(child, request.folder);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    lookout.look_if_due();
    std::this_thread::sleep_for(10ms);
  }
  if (!request.portable) lookout.note_stragglers();
  return {.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
          .failure = status == 0 ? "" : ending_text(status),
          .unseen = lookout.unseen(),
          .complaint = complaint_in(request.folder),
          .interrupted = told_to_stop.exchange(false)};
}

}  // namespace samebits::audit
