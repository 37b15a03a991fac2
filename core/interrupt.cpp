#include "core/interrupt.h"

#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "core/process_tree.h"

namespace samebits {
namespace {

constexpr std::chrono::seconds kTimeToTidyUp(2);

struct Registry {
  std::mutex mutex;
  std::set<std::filesystem::path> paths;
  std::set<pid_t> processes;
};

Registry& registry() {
  static auto* const instance = new Registry();  // leaked: a signal may come during exit
  return *instance;
}

std::atomic<int> received_signal = 0;
sem_t signal_came;

void note_signal(int number) {
  received_signal = number;
  sem_post(&signal_came);
}

// On a thread of its own, since a signal handler may do next to nothing.
[[noreturn]] void clean_up_and_end() {
  while (sem_wait(&signal_came) != 0) {
  }
  Registry& left = registry();
  left.mutex.lock();
  end_process_trees(left.processes, kTimeToTidyUp);
  for (const pid_t child : left.processes) waitpid(child, nullptr, WNOHANG);
  std::error_code ignored;
  for (const std::filesystem::path& path : left.paths) std::filesystem::remove_all(path, ignored);
  const int number = received_signal;
  std::signal(number, SIG_DFL);
  std::raise(number);
  _exit(128 + number);  // the first process of a container survives that
}

}  // namespace

void clean_up_on_interrupt() {
  sem_init(&signal_came, 0, 0);
  std::thread(clean_up_and_end).detach();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

void stop_if_interrupted() {
  while (received_signal != 0) pause();
}

Leftovers::Leftovers()
    : paths(registry().paths), processes(registry().processes), lock_(registry().mutex) {
  if (received_signal == 0) return;
  lock_.unlock();
  stop_if_interrupted();
}

}  // namespace samebits
