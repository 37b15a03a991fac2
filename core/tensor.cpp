#include "core/tensor.h"

#include <cstring>
#include <functional>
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

// One dimension, or several that a single step walks through.
struct Run {
  std::size_t length = 1;
  std::size_t step = 0;  // in bytes
};

// Innermost first, and at least two.
std::vector<Run> runs_of(const Tensor& tensor) {
  std::vector<Run> runs;
  runs.reserve(tensor.rank() + 2);
  for (std::size_t dim = tensor.rank(); dim-- > 0;) {
    // Nothing limits the stride of a dimension with one element.
    if (tensor.extent(dim) == 1) continue;
    const auto step = static_cast<std::size_t>(tensor.strides()[dim]) * size_of(tensor.format());
    if (!runs.empty() && step == runs.back().length * runs.back().step) {
      runs.back().length *= tensor.extent(dim);
    } else {
      runs.push_back({tensor.extent(dim), step});
    }
  }
  if (runs.size() < 2) runs.resize(2);
  return runs;
}

// Calls visit(logical index, first element, row, column) for each matrix of the two innermost runs.
template <class Visit>
void for_each_matrix(const Tensor& tensor, Visit visit) {
  const std::size_t count = tensor.size();
  if (count == 0) return;
  const std::vector<Run> runs = runs_of(tensor);
  const std::size_t area = runs[0].length * runs[1].length;
  for (std::size_t matrix = 0; matrix * area < count; ++matrix) {
    std::byte* first = tensor.data();
    for (std::size_t run = 2, rest = matrix; run < runs.size(); rest /= runs[run++].length) {
      first += rest % runs[run].length * runs[run].step;
    }
    visit(matrix * area, first, runs[0], runs[1]);
  }
}

// Calls visit(logical index, element) in logical order.
template <class Visit>
void for_each_element(const Tensor& tensor, Visit visit) {
  for_each_matrix(tensor, [&](std::size_t index, std::byte* first, Run row, Run column) {
    for (std::size_t i = 0; i < column.length; ++i) {
      for (std::size_t j = 0; j < row.length; ++j) {
        visit(index++, first + (i * column.step) + (j * row.step));
      }
    }
  });
}

// Blocks of a fixed length, which the compiler turns into vector instructions.
template <class Stored, class Out, class Decode>
void decode_row(const std::byte* first, Run row, Out* out, Decode decode) {
  constexpr std::size_t kBlock = 8;
  std::size_t j = 0;
  for (; row.step == sizeof(Stored) && j + kBlock <= row.length; j += kBlock) {
    std::array<Stored, kBlock> block;
    std::memcpy(block.data(), first + (j * sizeof(Stored)), sizeof block);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kBlock; ++k) out[j + k] = static_cast<Out>(decode(block[k]));
  }
#pragma GCC unroll 4
  for (; j < row.length; ++j) {
    Stored element;
    std::memcpy(&element, first + (j * row.step), sizeof element);
    out[j] = static_cast<Out>(decode(element));
  }
}

template <class Stored, class Out, class Decode = std::identity>
void decode_all(const Tensor& tensor, Out* out, Decode decode = {}) {
  for_each_matrix(tensor, [&](std::size_t index, const std::byte* first, Run row, Run column) {
    // A transposed matrix is read in strips, whose cache lines serve the next rows too.
    const std::size_t strip = column.step != 0 && column.step < row.step ? 16 : row.length;
    for (std::size_t j = 0; j < row.length; j += strip) {
      for (std::size_t i = 0; i < column.length; ++i) {
        decode_row<Stored>(first + (i * column.step) + (j * row.step),
                           {std::min(strip, row.length - j), row.step},
                           out + index + (i * row.length) + j, decode);
      }
    }
  });
}

template <class Out>
void read_all(const Tensor& tensor, Out* out) {
  switch (const Format format = tensor.format()) {
    case Format::float64:
      return decode_all<double>(tensor, out);
    case Format::float32:
      return decode_all<float>(tensor, out);
    case Format::bfloat16:
      return decode_all<std::uint16_t>(
          tensor, out, [](std::uint32_t bits) { return std::bit_cast<float>(bits << 16); });
    default:
      for_each_element(tensor, [&](std::size_t index, const std::byte* element) {
        out[index] = static_cast<Out>(load(format, element));
      });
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
  std::int64_t dense = 1;
  for (std::size_t dim = rank(); dim-- > 0; dense *= std::max<std::int64_t>(shape_[dim], 1)) {
    if (shape_[dim] > 1 && strides_[dim] != dense) return size() == 0;
  }
  return true;
}

Tensor Tensor::contiguous() const {
  if (is_contiguous()) return *this;
  Tensor result(format_, shape_);
  const auto copy_as = [&]<class Bits>(Bits) { decode_all<Bits>(*this, result.data_as<Bits>()); };
  const std::size_t width = size_of(format_);
  if (width == 1) copy_as(std::uint8_t{});
  if (width == 2) copy_as(std::uint16_t{});
  if (width == 4) copy_as(std::uint32_t{});
  if (width == 8) copy_as(std::uint64_t{});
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
  if (format_ == Format::float32) {
    for_each_element(*this, [&](std::size_t index, std::byte* element) {
      const auto value = static_cast<float>(values[index]);
      std::memcpy(element, &value, sizeof value);
    });
    return;
  }
  for_each_element(*this, [&](std::size_t index, std::byte* element) {
    store(format_, values[index], element);
  });
}

std::vector<double> Tensor::values() const {
  std::vector<double> values(size());
  read(values.data());
  return values;
}

void Tensor::read(double* values) const { read_all(*this, values); }
void Tensor::read(float* values) const { read_all(*this, values); }

}  // namespace samebits
