#include "core/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <functional>
#include <future>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "core/error.h"
#include "core/interrupt.h"
#include "core/process_tree.h"
#include "core/spawning.h"
#include "core/wire.h"

namespace samebits {
namespace {

constexpr off_t kKeptOutputBytes = off_t{1} << 20;
// A process stuck in a driver may ignore even SIGKILL; it must not take the report with it.
constexpr std::chrono::seconds kTimeToDie(5);

// Linux sends a child its parent-death signal when the *thread* that forked it ends, so every
// fork happens on one thread that lives as long as the process.
class ForkingThread {
 public:
  static pid_t run(const std::function<pid_t()>& work) {
    static auto* const instance = new ForkingThread();  // leaked: the thread is never joined
    std::packaged_task<pid_t()> task(work);
    std::future<pid_t> result = task.get_future();
    {
      const std::scoped_lock lock(instance->mutex_);
      instance->tasks_.push_back(std::move(task));
    }
    instance->ready_.notify_one();
    return result.get();
  }

 private:
  ForkingThread() {
    std::thread([this] {
      std::unique_lock lock(mutex_);
      for (;;) {
        // Not wait(), which GCC 12 binds to a newer libstdc++ than RHEL 9 has.
        ready_.wait_for(lock, std::chrono::hours(1), [this] { return !tasks_.empty(); });
        for (auto& task : tasks_) task();
        tasks_.clear();
      }
    }).detach();
  }

  std::mutex mutex_;
  std::condition_variable ready_;
  std::vector<std::packaged_task<pid_t()>> tasks_;
};

// Above the descriptors that a child is given, so that setting those up overwrites none of ours.
int moved_out_of_the_way(int descriptor) {
  const Descriptor original(descriptor);
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, kWorkerDescriptor + 1);
  if (moved < 0) {
    throw Error("cannot open a file descriptor: " + std::generic_category().message(errno));
  }
  return moved;
}

int capture_file() { return moved_out_of_the_way(memfd_create("samebits-output", MFD_CLOEXEC)); }

std::string tail_of(const Descriptor& file) {
  const off_t size = lseek(file.number(), 0, SEEK_END);
  const off_t count = std::clamp<off_t>(size, 0, kKeptOutputBytes);
  std::string text(static_cast<std::size_t>(count), '\0');
  const ssize_t read = pread(file.number(), text.data(), text.size(), size - count);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(read, 0)));
  return text;
}

std::optional<int> status_if_ended(pid_t child) {
  const Leftovers leftovers;
  int status = 0;
  const pid_t ended = waitpid(child, &status, WNOHANG);
  if (ended != 0) leftovers.processes.erase(child);
  return ended == child ? std::optional(status) : std::nullopt;
}

std::string signal_name(int number) {
  switch (number) {
    case SIGSEGV:
      return "SIGSEGV";
    case SIGABRT:
      return "SIGABRT";
    case SIGBUS:
      return "SIGBUS";
    case SIGFPE:
      return "SIGFPE";
    case SIGILL:
      return "SIGILL";
    case SIGINT:
      return "SIGINT";
    case SIGTERM:
      return "SIGTERM";
    case SIGKILL:
      return "SIGKILL (out of memory?)";
    default:
      return fmt::format("signal {}", number);
  }
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Process::Process(const Command& command, std::optional<int> socket)
    : output_(capture_file()), errors_(capture_file()) {
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> environment = environment_with(command.environment);
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(environment);
  const Descriptor nothing(moved_out_of_the_way(open("/dev/null", O_RDONLY | O_CLOEXEC)));
  const Descriptor channel(socket ? moved_out_of_the_way(fcntl(*socket, F_DUPFD_CLOEXEC, 0)) : -1);

  // A failed exec writes its errno to this pipe; a successful one closes it.
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error("cannot open a pipe: too many open files");
  const Descriptor failure_in(ends[0]);
  int failure = 0;
  {
    const Descriptor failure_out(moved_out_of_the_way(ends[1]));
    const pid_t parent = getpid();
    const Leftovers leftovers;
    id_ = ForkingThread::run([&]() -> pid_t {
      const pid_t child = fork();
      if (child < 0) failure = errno;
      if (child != 0) return child;
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() != parent) _exit(127);
      dup2(nothing.number(), STDIN_FILENO);
      dup2(output_.number(), STDOUT_FILENO);
      dup2(errors_.number(), STDERR_FILENO);
      if (socket) dup2(channel.number(), kWorkerDescriptor);
      execvpe(argv[0], argv.data(), envp.data());
      const int reason = errno;
      _exit(write(failure_out.number(), &reason, sizeof reason) < 0 ? 126 : 127);
    });
    if (id_ > 0) leftovers.processes.insert(id_);
  }
  if (id_ > 0 && read(failure_in.number(), &failure, sizeof failure) > 0) wait(kTimeToDie);
  if (failure != 0) {
    throw Error(fmt::format("cannot start {}: {}", arguments.at(0),
                            std::generic_category().message(failure)));
  }
}

Process::~Process() {
  if (status_) return;
  {
    const Leftovers no_interrupt_meanwhile;
    end_process_trees({id_}, std::chrono::milliseconds(0));
  }
  wait(kTimeToDie);
}

bool Process::wait(std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  std::chrono::microseconds pause(100);
  while (!status_) {
    status_ = status_if_ended(id_);
    if (status_) break;
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
    pause = std::min(2 * pause, std::chrono::microseconds(10000));
  }
  return true;
}

std::string Process::ending() const { return status_ ? ending_text(*status_) : "is still running"; }

std::string ending_text(int status) {
  if (WIFSIGNALED(status)) return "was killed by " + signal_name(WTERMSIG(status));
  return fmt::format("exited with status {}", WEXITSTATUS(status));
}

std::string Process::output() const { return tail_of(output_); }
std::string Process::errors() const { return tail_of(errors_); }

std::vector<std::string> environment_with(const Facts& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    if (!added.contains(text.substr(0, text.find('=')))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : added) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

std::string shell_word(const std::string& text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string::npos) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace samebits
