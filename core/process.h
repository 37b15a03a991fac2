// Child processes. No shell is involved, and a child never outlives the process that started it.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "core/backend.h"

namespace samebits {

// An owned file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

class Process {
 public:
  // Starts the command with no standard input, its output captured and, if given, `socket` as
  // kWorkerDescriptor. Throws if the program cannot be started.
  explicit Process(const Command& command, std::optional<int> socket = std::nullopt);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills it, and what it started, if it still runs.
  ~Process();

  // Whether it ended within the time.
  bool wait(std::chrono::milliseconds limit);
  [[nodiscard]] bool succeeded() const { return status_ == 0; }
  // "exited with status 3", "was killed by SIGSEGV" or "is still running".
  [[nodiscard]] std::string ending() const;
  // The last MiB of each stream.
  [[nodiscard]] std::string output() const;
  [[nodiscard]] std::string errors() const;

 private:
  Descriptor output_;
  Descriptor errors_;
  pid_t id_ = -1;
  std::optional<int> status_;
};

// The cores that this process may run on.
int usable_cores();

// Quoted so that a POSIX shell reads it back as one word.
std::string shell_word(const std::string& text);

}  // namespace samebits
