#include "trace/aten/stretch.h"

#include <algorithm>

namespace samebits::aten {
namespace {

const std::byte* address_at(const Tensor& tensor, std::size_t index) {
  std::int64_t offset = 0;
  for (std::size_t dim = tensor.rank(); dim-- > 0;) {
    offset += static_cast<std::int64_t>(index % tensor.extent(dim)) * tensor.strides()[dim];
    index /= tensor.extent(dim);
  }
  return tensor.data() + (static_cast<std::size_t>(offset) * size_of(tensor.format()));
}

}  // namespace

void read_stretch(const Tensor& tensor, std::size_t first, std::span<double> values) {
  if (tensor.is_contiguous()) {
    const std::int64_t offset = tensor.offset() + static_cast<std::int64_t>(first);
    tensor.view({std::ssize(values)}, {1}, offset).read(values.data());
    return;
  }
  const std::size_t row_length = tensor.extent(tensor.rank() - 1);
  const auto step = static_cast<std::size_t>(tensor.strides().back()) * size_of(tensor.format());
  for (std::size_t done = 0; done < values.size();) {
    const std::byte* start = address_at(tensor, first + done);
    const std::size_t run =
        std::min(values.size() - done, row_length - ((first + done) % row_length));
    for (std::size_t i = 0; i < run; ++i)
      values[done++] = load(tensor.format(), start + (i * step));
  }
}

double element_at(const Tensor& tensor, std::size_t index) {
  return load(tensor.format(), address_at(tensor, index));
}

}  // namespace samebits::aten
