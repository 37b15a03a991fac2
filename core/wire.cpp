#include "core/wire.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <utility>

namespace samebits {
namespace {

// Limits that keep a worker with damaged memory from making the runner allocate without end.
constexpr std::size_t kMostEntries = std::size_t{1} << 20;
constexpr std::size_t kMostTextBytes = std::size_t{1} << 24;
constexpr std::size_t kMostTensorBytes = std::size_t{1} << 32;
constexpr std::size_t kMostDimensions = 16;
constexpr std::size_t kBufferedBytes = 4096;
// A damaged size is not believed until so much of the tensor has really come.
constexpr std::size_t kBytesBeforeAllocating = std::size_t{1} << 17;

bool should_retry() { return errno == EINTR || errno == EAGAIN; }

}  // namespace

void Wire::wait_for(short event) {
  int milliseconds = -1;
  if (deadline_) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline_ - Clock::now());
    milliseconds = static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT32_MAX));
  }
  pollfd request{.fd = socket_, .events = event, .revents = 0};
  if (poll(&request, 1, milliseconds) == 0) throw WireTimeout();
}

void Wire::send_all(const void* bytes, std::size_t count) {
  const auto* next = static_cast<const char*>(bytes);
  while (count > 0) {
    const ssize_t sent = send(socket_, next, count, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      next += sent;
      count -= static_cast<std::size_t>(sent);
    } else if (should_retry()) {
      wait_for(POLLOUT);
    } else {
      throw WireClosed();
    }
  }
}

void Wire::get_bytes(void* bytes, std::size_t count) {
  auto* next = static_cast<char*>(bytes);
  while (count > 0) {
    const ssize_t received = recv(socket_, next, count, MSG_DONTWAIT);
    if (received > 0) {
      next += received;
      count -= static_cast<std::size_t>(received);
    } else if (received < 0 && should_retry()) {
      wait_for(POLLIN);
    } else {
      throw WireClosed();
    }
  }
}

void Wire::flush() {
  send_all(pending_.data(), pending_.size());
  pending_.clear();
}

void Wire::put_bytes(const void* bytes, std::size_t count) {
  if (count <= kBufferedBytes) {
    pending_.append(static_cast<const char*>(bytes), count);
    return;
  }
  flush();
  send_all(bytes, count);
}

void Wire::put_integer(std::int64_t value) { put_bytes(&value, sizeof value); }

std::int64_t Wire::get_integer() {
  std::int64_t value = 0;
  get_bytes(&value, sizeof value);
  return value;
}

std::size_t Wire::get_count(std::size_t limit) {
  const auto count = static_cast<std::size_t>(get_integer());
  if (count > limit) throw Error("a malformed message arrived");
  return count;
}

void Wire::put(Message message) { put_integer(static_cast<std::int64_t>(message)); }

Message Wire::get_message() {
  return static_cast<Message>(get_count(static_cast<std::size_t>(Message::error)));
}

void Wire::put(const std::string& text) {
  put_integer(std::ssize(text));
  put_bytes(text.data(), text.size());
}

std::string Wire::get_text() {
  std::string text(get_count(kMostTextBytes), '\0');
  get_bytes(text.data(), text.size());
  return text;
}

void Wire::put(const Facts& facts) {
  put_integer(std::ssize(facts));
  for (const auto& [key, value] : facts) {
    put(key);
    put(value);
  }
}

Facts Wire::get_facts() {
  Facts facts;
  for (std::size_t left = get_count(kMostEntries); left > 0; --left) {
    std::string key = get_text();
    facts.emplace(std::move(key), get_text());
  }
  return facts;
}

void Wire::put(const Description& description) {
  put(description.hardware);
  put(description.libraries);
  put(description.switches);
}

Description Wire::get_description() {
  return {.hardware = get_facts(), .libraries = get_facts(), .switches = get_facts()};
}

void Wire::put(const Tensors& tensors) {
  put_integer(std::ssize(tensors));
  for (const auto& [name, tensor] : tensors) {
    put(name);
    put_integer(static_cast<std::int64_t>(tensor.format()));
    put_integer(std::ssize(tensor.shape()));
    for (const std::int64_t extent : tensor.shape()) put_integer(extent);
    for (const std::int64_t stride : tensor.strides()) put_integer(stride);
    put_integer(tensor.offset());
    put_integer(std::ssize(tensor.storage()));
    put_bytes(tensor.storage().data(), tensor.storage().size());
  }
}

Tensors Wire::get_tensors() {
  Tensors tensors;
  for (std::size_t left = get_count(kMostEntries); left > 0; --left) {
    std::string name = get_text();
    const auto format = static_cast<Format>(get_count(static_cast<std::size_t>(kLastFormat)));
    Shape shape(get_count(kMostDimensions));
    Shape strides(shape.size());
    for (std::int64_t& extent : shape) extent = get_integer();
    for (std::int64_t& stride : strides) stride = get_integer();
    const std::int64_t offset = get_integer();
    const auto elements = static_cast<std::int64_t>(get_count(kMostTensorBytes) / size_of(format));
    const auto bytes = static_cast<std::size_t>(elements) * size_of(format);
    std::string lead(std::min(bytes, kBytesBeforeAllocating), '\0');
    get_bytes(lead.data(), lead.size());
    const Tensor storage(format, {elements});
    get_bytes(std::ranges::copy(lead, storage.data_as<char>()).out, bytes - lead.size());
    tensors.emplace(std::move(name), storage.view(std::move(shape), std::move(strides), offset));
  }
  return tensors;
}

void Wire::put(const Call& call) {
  put(call.operation);
  put(call.inputs);
  put_integer(std::ssize(call.attributes));
  for (const auto& [name, value] : call.attributes) {
    put(name);
    const auto* number = std::get_if<double>(&value);
    put_integer(number != nullptr ? 1 : 0);
    if (number != nullptr) {
      put_integer(std::bit_cast<std::int64_t>(*number));
    } else {
      put(std::get<std::string>(value));
    }
  }
}

Call Wire::get_call() {
  Call call{.operation = get_text(), .inputs = get_tensors(), .attributes = {}};
  for (std::size_t left = get_count(kMostEntries); left > 0; --left) {
    Attribute& value = call.attributes[get_text()];
    if (get_integer() != 0) {
      value = std::bit_cast<double>(get_integer());
    } else {
      value = get_text();
    }
  }
  return call;
}

}  // namespace samebits
