// Reads a part of a tensor of any layout, where Tensor::values() would widen all of it at once.
#pragma once

#include <optional>
#include <span>

#include "core/tensor.h"

namespace samebits::aten {

// The elements from `first` on, in logical order.
void read_stretch(const Tensor& tensor, std::size_t first, std::span<double> values);
double element_at(const Tensor& tensor, std::size_t index);

// The logical index of the first element for which `holds(index, value)`.
template <class Test>
std::optional<std::size_t> find_element(const Tensor& tensor, Test holds) {
  constexpr std::size_t kAtOnce = 4096;
  const std::size_t count = tensor.size();
  std::vector<double> values;
  for (std::size_t first = 0; first < count; first += kAtOnce) {
    values.resize(std::min(kAtOnce, count - first));
    read_stretch(tensor, first, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (holds(first + i, values[i])) return first + i;
    }
  }
  return std::nullopt;
}

}  // namespace samebits::aten
