// A value that many can hold at the cost of one.
#pragma once

#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

namespace samebits {

// Converts from and to T, so `for (const T& value : list_of_shared)` reads as usual. Copies hold
// one address: equal addresses mean equal values.
template <class T>
class Shared {
 public:
  Shared() : value_(blank()) {}
  // NOLINTNEXTLINE(*-explicit-*)
  Shared(T value) : value_(std::make_shared<T>(std::move(value))) {}

  // NOLINTNEXTLINE(*-explicit-*)
  operator const T&() const { return *value_; }
  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }
  [[nodiscard]] const T* get() const { return value_.get(); }

  // For changing. The other holders keep the value that it had.
  T& edit() {
    if (value_.use_count() > 1) value_ = std::make_shared<T>(*value_);
    return *value_;
  }

 private:
  static const std::shared_ptr<T>& blank() {
    static const std::shared_ptr<T> value = std::make_shared<T>();
    return value;
  }

  std::shared_ptr<T> value_;
};

// Reads like a constant vector.
template <class T>
class SharedList : public Shared<std::vector<T>> {
 public:
  SharedList() = default;
  // NOLINTNEXTLINE(*-explicit-*)
  SharedList(std::vector<T> items) : Shared<std::vector<T>>(std::move(items)) {}
  SharedList(std::initializer_list<T> items) : SharedList(std::vector<T>(items)) {}

  [[nodiscard]] auto begin() const { return this->get()->begin(); }
  [[nodiscard]] auto end() const { return this->get()->end(); }
  [[nodiscard]] std::size_t size() const { return this->get()->size(); }
  [[nodiscard]] bool empty() const { return this->get()->empty(); }
  [[nodiscard]] const T& front() const { return this->get()->front(); }
};

}  // namespace samebits
