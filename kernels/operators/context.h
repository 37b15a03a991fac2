// One call of an operator: its arguments by their names in the schema, and its results.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string_view>
#include <vector>

#include "kernels/operators/array.h"
#include "kernels/operators/device.h"

namespace samebits::operators {

template <class... Values>
void require(bool holds, fmt::format_string<Values...> complaint, Values&&... values) {
  if (!holds) throw Error(fmt::format(complaint, std::forward<Values>(values)...));
}

const char* name_of(Storage storage);

// An array, or a number that stands for one.
struct Input {
  Input(const Array& array) : array(array) {}
  Input(double number) : number(number) {}

  Array array;
  double number = 0;
};

class Context {
 public:
  Context(const Request& request, Device& device, Reply& reply)
      : request_(request), device_(device), reply_(reply) {}

  [[nodiscard]] std::span<const Argument> arguments() const {
    return {request_.arguments, static_cast<std::size_t>(request_.count)};
  }
  // Null if it is None, or the schema has no such argument.
  [[nodiscard]] const Argument* find(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return find(name) != nullptr; }

  // These throw Error if the argument is missing or of another kind.
  [[nodiscard]] const Array& array(std::string_view name) const;
  // An array in the format of the arithmetic.
  [[nodiscard]] const Array& reals(std::string_view name) const;
  [[nodiscard]] std::span<const Array> arrays(std::string_view name) const;
  [[nodiscard]] Input input(std::string_view name) const;
  [[nodiscard]] Index integer(std::string_view name) const;
  // From a number, or an array of one element.
  [[nodiscard]] double real(std::string_view name);
  // From a list or one integer.
  [[nodiscard]] Dims integers(std::string_view name) const;
  // For each of `count` dimensions; one integer serves them all.
  [[nodiscard]] Dims integers(std::string_view name, int count) const;

  [[nodiscard]] Input input_or(std::string_view name, double absent) const {
    return has(name) ? input(name) : absent;
  }
  [[nodiscard]] double real_or(std::string_view name, double absent) {
    return has(name) ? real(name) : absent;
  }
  [[nodiscard]] bool flag(std::string_view name) const { return has(name) && integer(name) != 0; }
  [[nodiscard]] std::string_view text(std::string_view name) const {
    return has(name) ? find(name)->text : "";
  }

  // The format of the arithmetic, and of new arrays.
  [[nodiscard]] Storage storage() const { return storage_; }
  void compute_in(Storage storage) { storage_ = storage; }
  [[nodiscard]] Storage default_float() const { return request_.default_float; }

  Array allocate(const Dims& shape) { return allocate(shape, storage_); }
  Array allocate(const Dims& shape, Storage storage) {
    return allocate(shape, storage, row_major(shape.size()));
  }
  Array allocate(const Dims& shape, Storage storage, const Order& order);
  Array allocate_like(const Array& model) {
    return allocate(model.shape, storage_, order_of(model));
  }
  // Where the caller wants the first result, if that fits and no two elements meet there.
  [[nodiscard]] std::optional<Array> destination(const Dims& shape, Storage storage) const;
  [[nodiscard]] const Array* destination() const { return request_.destination; }

  // A result is the destination, or all of an array from allocate(). An absent one is None.
  void give(const Array& result) {
    reply_.results.at(static_cast<std::size_t>(reply_.count++)) = result;
  }
  void leave_to_library(Reply::Outcome outcome) { reply_.outcome = outcome; }

  [[nodiscard]] Device& device() const { return device_; }
  // The elements in logical order. An index must have an integer format.
  std::vector<Index> read_indices(const Array& array);
  std::vector<double> read_reals(const Array& array);
  Array upload(std::span<const Index> values);
  Array upload(std::span<const double> values);

 private:
  [[nodiscard]] const Argument& expect(std::string_view name, Argument::Kind kind) const;
  template <class T>
  std::vector<T> read(const Array& array);
  Array upload(const void* values, std::size_t count, Storage storage);

  const Request& request_;
  Device& device_;
  Reply& reply_;
  Storage storage_ = Storage::float32;
};

}  // namespace samebits::operators
