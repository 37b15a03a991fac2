#include "core/tensor.h"

#include <cstring>
#include <new>
#include <utility>

#include "core/error.h"

namespace samebits {
namespace {

constexpr std::align_val_t kAlignment{64};
constexpr std::size_t kMostElements = std::size_t{1} << 40;

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  return {static_cast<std::byte*>(::operator new(bytes, kAlignment)),
          [](std::byte* memory) { ::operator delete(memory, kAlignment); }};
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t dim = shape.size(); dim > 1; --dim) {
    strides[dim - 2] = strides[dim - 1] * (shape[dim - 1] > 0 ? shape[dim - 1] : 1);
  }
  return strides;
}

// Calls visit(logical index, element) in logical order.
template <class Visit>
void for_each_element(const Tensor& tensor, Visit visit) {
  const std::size_t count = tensor.size();
  const auto width = static_cast<std::int64_t>(size_of(tensor.format()));
  const bool flat = tensor.is_contiguous();
  const std::size_t row_length = flat ? count : tensor.extent(tensor.rank() - 1);
  // Nothing limits the stride of a dimension with one element.
  const std::int64_t step = flat || row_length == 1 ? width : tensor.strides().back() * width;
  for (std::size_t index = 0; index < count;) {
    std::byte* element = tensor.data();
    std::size_t row = index / row_length;
    for (std::size_t dim = flat ? 0 : tensor.rank() - 1; dim-- > 0;) {
      const auto position = static_cast<std::int64_t>(row % tensor.extent(dim));
      element += position * tensor.strides()[dim] * width;
      row /= tensor.extent(dim);
    }
    for (std::size_t i = 0; i < row_length; ++i) {
      visit(index++, element + (static_cast<std::int64_t>(i) * step));
    }
  }
}

}  // namespace

std::size_t element_count(const Shape& shape) {
  std::size_t count = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    // An empty tensor's other extents are limited too, since its strides are their products.
    empty = empty || extent == 0;
    if (extent == 0) continue;
    if (extent < 0 || __builtin_mul_overflow(count, static_cast<std::size_t>(extent), &count) ||
        count > kMostElements) {
      throw Error("shape " + shape_text(shape) + " is negative or over 2^40 elements");
    }
  }
  return empty ? 0 : count;
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) {
    if (!text.empty()) text += 'x';
    text += std::to_string(extent);
  }
  return text.empty() ? "scalar" : text;
}

Tensor::Tensor(Format format, Shape shape)
    : format_(format),
      shape_(std::move(shape)),
      storage_bytes_(element_count(shape_) * size_of(format)),
      storage_(allocate(storage_bytes_)) {
  strides_ = row_major_strides(shape_);
  std::memset(storage_.get(), 0, storage_bytes_);
}

Tensor::Tensor(Format format, std::size_t bytes, std::shared_ptr<std::byte> storage)
    : format_(format),
      shape_{static_cast<std::int64_t>(bytes / size_of(format))},
      strides_{1},
      storage_bytes_(bytes),
      storage_(std::move(storage)) {}

Tensor Tensor::over(Format format, std::span<std::byte> memory, std::shared_ptr<void> owner) {
  return {format, memory.size(), {std::move(owner), memory.data()}};
}

Tensor Tensor::of(Format format, Shape shape, std::span<const double> values) {
  Tensor tensor(format, std::move(shape));
  tensor.assign(values);
  return tensor;
}

Tensor Tensor::view(Shape shape, Shape strides, std::int64_t offset) const {
  const auto capacity = static_cast<std::int64_t>(storage_bytes_ / size_of(format_));
  const bool empty = element_count(shape) == 0;
  bool valid = shape.size() == strides.size() && offset >= 0 && offset <= capacity;
  std::int64_t last = offset;
  for (std::size_t dim = 0; valid && !empty && dim < shape.size(); ++dim) {
    std::int64_t reach = 0;
    valid = strides[dim] >= 0 && !__builtin_mul_overflow(shape[dim] - 1, strides[dim], &reach) &&
            !__builtin_add_overflow(last, reach, &last);
  }
  if (!valid || (!empty && last >= capacity)) {
    throw Error("a view of shape " + shape_text(shape) + " reaches outside its storage");
  }
  Tensor result = *this;
  result.shape_ = std::move(shape);
  result.strides_ = std::move(strides);
  result.offset_ = offset;
  return result;
}

Tensor Tensor::transposed(std::size_t first, std::size_t second) const {
  Tensor result = *this;
  std::swap(result.shape_.at(first), result.shape_.at(second));
  std::swap(result.strides_.at(first), result.strides_.at(second));
  return result;
}

bool Tensor::is_contiguous() const {
  const Shape dense = row_major_strides(shape_);
  for (std::size_t dim = 0; dim < rank(); ++dim) {
    if (shape_[dim] > 1 && strides_[dim] != dense[dim]) return size() == 0;
  }
  return true;
}

Tensor Tensor::contiguous() const {
  if (is_contiguous()) return *this;
  Tensor result(format_, shape_);
  std::byte* target = result.data();
  const std::size_t width = size_of(format_);
  for_each_element(*this, [&](std::size_t index, const std::byte* element) {
    std::memcpy(target + (index * width), element, width);
  });
  return result;
}

Tensor Tensor::clone() const {
  Tensor result = *this;
  result.storage_ = allocate(storage_bytes_);
  std::memcpy(result.storage_.get(), storage_.get(), storage_bytes_);
  return result;
}

Tensor Tensor::with_values(std::span<const double> values) const {
  Tensor result = clone();
  result.assign(values);
  return result;
}

void Tensor::assign(std::span<const double> values) const {
  if (values.size() != size()) {
    throw Error(std::to_string(values.size()) + " values do not fill a tensor of shape " +
                shape_text(shape_));
  }
  for_each_element(*this, [&](std::size_t index, std::byte* element) {
    store(format_, values[index], element);
  });
}

std::vector<double> Tensor::values() const {
  std::vector<double> values(size());
  for_each_element(*this, [&](std::size_t index, const std::byte* element) {
    values[index] = load(format_, element);
  });
  return values;
}

}  // namespace samebits
