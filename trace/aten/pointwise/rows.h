// Walks several tensors of one shape together, a row at a time.
#pragma once

#include <functional>
#include <span>

#include "core/tensor.h"

namespace samebits::aten::pointwise {

struct Row {
  std::byte* first;
  std::size_t step;  // in bytes
  Format format;
  std::size_t width;  // of an element

  [[nodiscard]] std::byte* at(std::size_t i) const { return first + (i * step); }
  [[nodiscard]] double number(std::size_t i) const { return load(format, at(i)); }
  // Exactly, for the integer formats and bool.
  [[nodiscard]] std::int64_t integer(std::size_t i) const;
  // The row that starts at element i, moved by `offset` elements of its storage.
  [[nodiscard]] Row from(std::size_t i, std::int64_t offset = 0) const {
    return {at(i) + (offset * static_cast<std::int64_t>(width)), step, format, width};
  }
};

// Rows are as long as all the layouts allow, and follow the first tensor's order in memory.
void for_each_row(const std::vector<Tensor>& tensors,
                  const std::function<void(std::span<const Row>, std::size_t length)>& visit);

// The dimensions, from the largest stride to the smallest.
std::vector<std::size_t> memory_order(const Tensor& tensor);
// Of the element at this address. The tensor's elements must not overlap.
std::uint64_t logical_index(const Tensor& tensor, const std::byte* element);

Tensor integers_of(const Shape& shape, std::span<const std::int64_t> values);
// In logical order.
std::vector<std::int64_t> integers_in(const Tensor& tensor);
// What is left of an integer in an integer format or bool.
std::int64_t wrapped(std::int64_t value, Format format);

}  // namespace samebits::aten::pointwise
