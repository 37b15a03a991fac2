#include "fleet/driver.h"

#include <poll.h>
#include <sys/socket.h>

#include "core/installation.h"
#include "core/wire.h"
#include "fleet/fleet.h"
#include "fleet/roll_call.h"

namespace samebits::fleet {
namespace {

constexpr int kMomentMilliseconds = 200;
constexpr std::chrono::minutes kMessageLimit(1);

std::array<int, 2> socket_ends() {
  std::array<int, 2> ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error("cannot open a socket to Ray's driver: too many open files");
  }
  return ends;
}

Command driver_command(const std::string& python, const std::string& address) {
  return {.arguments = {python, (data_directory() / "fleet" / "driver.py").string(), address}};
}

}  // namespace

Driver::Driver(const std::string& python, const std::string& address)
    : Driver(python, address, socket_ends()) {}

// The temporary closes our copy of the driver's end, once the driver has its own.
Driver::Driver(const std::string& python, const std::string& address, std::array<int, 2> ends)
    : socket_(ends[0]),
      process_(driver_command(python, address), Descriptor(ends[1]).number()),
      time_to_stop_(address == kLocal ? 20 : 3) {}

Driver::~Driver() {
  shutdown(socket_.number(), SHUT_RDWR);
  process_.wait(time_to_stop_);
}

void Driver::send(const Message& message) {
  try {
    Wire wire(socket_.number(), Wire::Clock::now() + kMessageLimit);
    wire.put(message);
    wire.flush();
  } catch (const Error&) {
    fail();
  }
}

std::optional<Message> Driver::receive() {
  pollfd request{.fd = socket_.number(), .events = POLLIN, .revents = 0};
  if (poll(&request, 1, kMomentMilliseconds) <= 0) return std::nullopt;
  try {
    return Wire(socket_.number(), Wire::Clock::now() + kMessageLimit).get_facts();
  } catch (const Error&) {
    fail();
  }
}

void Driver::fail() {
  const bool ended = process_.wait(std::chrono::seconds(3));
  throw Error("Ray's driver " + (ended ? process_.ending() : "stopped answering") +
              last_words(process_.errors()));
}

}  // namespace samebits::fleet
