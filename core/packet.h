// Operator calls as bytes, for where no C++ type may cross: between the hook and libsamebits, which
// may differ in C++ ABI, and between a worker and the runner.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/backend.h"
#include "core/operator_call.h"

namespace samebits {

// Both ends name the same things in the same order.
class Packer {
 public:
  // The bytes hold the tensors' addresses, so the tensors must outlive the reading.
  Packer() = default;
  // The tensors go into `luggage`, as do the bytes in the end.
  explicit Packer(Tensors& luggage) : luggage_(&luggage) {}

  template <class... Things>
  Packer& operator()(const Things&... things) {
    (put(things), ...);
    return *this;
  }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  void close_luggage() const;

 private:
  void put(std::int64_t number);
  void put(const std::string& text);
  void put(const Tensor& tensor);
  void put(const Value& value);
  void put(const std::vector<Named>& values);
  void put(const Operator& op);
  void put(const OperatorCall& call);
  void put(const Place& place);
  void put(const Description& description);

  std::string bytes_;
  Tensors* luggage_ = nullptr;
};

// Throws Error if the bytes do not hold what is asked for.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}
  explicit Unpacker(const Tensors& luggage);

  [[nodiscard]] bool at_end() const { return bytes_.empty(); }
  std::int64_t integer();
  std::string text();
  std::vector<Named> values();
  Operator op();
  OperatorCall call();
  Place place();
  Description description();

 private:
  std::string_view take(std::size_t count);
  std::size_t count();
  Tensor tensor();
  Value value(bool in_list);

  std::string_view bytes_;
  const Tensors* luggage_ = nullptr;
};

}  // namespace samebits
