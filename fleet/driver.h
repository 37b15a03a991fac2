// The process of driver.py, and the socket to it.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>

#include "core/process.h"
#include "fleet/messages.h"

namespace samebits::fleet {

class Driver {
 public:
  // Throws if that Python cannot be started.
  Driver(const std::string& python, const std::string& address);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  // Gives it time to stop its tasks, and the Ray that it started.
  ~Driver();

  // Both throw an Error that says how the driver ended, if it has.
  void send(const Message& message);
  // Nothing if no message began within a moment, or if a signal came.
  std::optional<Message> receive();

 private:
  Driver(const std::string& python, const std::string& address, std::array<int, 2> ends);
  [[noreturn]] void fail();

  Descriptor socket_;
  Process process_;
  std::chrono::seconds time_to_stop_;
};

}  // namespace samebits::fleet
