#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/format.h"

namespace samebits {

using Shape = std::vector<std::int64_t>;

std::size_t element_count(const Shape& shape);
// "33x257", or "scalar".
std::string shape_text(const Shape& shape);

// A strided view of host memory. Copies share the storage, which starts on a 64-byte boundary.
// Strides and the offset count elements.
class Tensor {
 public:
  Tensor() : Tensor(Format::float32, {0}) {}
  // Contiguous and zeroed.
  Tensor(Format format, Shape shape);
  // Contiguous, from values in logical (row-major) order, each rounded to the format.
  static Tensor of(Format format, Shape shape, std::span<const double> values);
  // A vector over memory that someone else owns, at any alignment. `owner`, if given, keeps it.
  static Tensor over(Format format, std::span<std::byte> memory, std::shared_ptr<void> owner = {});

  // Another view of this storage. Throws if it would reach outside.
  [[nodiscard]] Tensor view(Shape shape, Shape strides, std::int64_t offset) const;
  [[nodiscard]] Tensor transposed(std::size_t first = 0, std::size_t second = 1) const;
  // This tensor if it is row-major without gaps, else such a copy.
  [[nodiscard]] Tensor contiguous() const;
  // A copy of the whole storage with the same strides and offset.
  [[nodiscard]] Tensor clone() const;
  // Like clone(), with other values, given in logical order.
  [[nodiscard]] Tensor with_values(std::span<const double> values) const;
  // Writes them into this storage, and so into every view of it.
  void assign(std::span<const double> values) const;

  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const Shape& strides() const { return strides_; }
  [[nodiscard]] std::int64_t offset() const { return offset_; }
  [[nodiscard]] std::size_t rank() const { return shape_.size(); }
  [[nodiscard]] std::size_t extent(std::size_t dim) const {
    return static_cast<std::size_t>(shape_.at(dim));
  }
  [[nodiscard]] std::size_t size() const { return element_count(shape_); }
  [[nodiscard]] bool is_contiguous() const;

  [[nodiscard]] std::span<std::byte> storage() const { return {storage_.get(), storage_bytes_}; }
  // The first element.
  [[nodiscard]] std::byte* data() const {
    return storage_.get() + (static_cast<std::size_t>(offset_) * size_of(format_));
  }
  template <class T>
  [[nodiscard]] T* data_as() const {
    return reinterpret_cast<T*>(data());
  }
  // Every element, exactly, in logical order.
  [[nodiscard]] std::vector<double> values() const;
  // The same, into size() places. Floats hold every floating-point format but float64 exactly.
  void read(double* values) const;
  void read(float* values) const;

 private:
  Tensor(Format format, std::size_t bytes, std::shared_ptr<std::byte> storage);

  Format format_;
  Shape shape_;
  Shape strides_;
  std::int64_t offset_ = 0;
  std::size_t storage_bytes_;
  std::shared_ptr<std::byte> storage_;
};

}  // namespace samebits
