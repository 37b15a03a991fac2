#include "kernels/portable/executor.h"

#include <fmt/format.h>

#include <utility>

#include "core/error.h"

namespace samebits::portable {

Storage storage_of(Format format) {
  for (int number = 0; number <= static_cast<int>(Storage::boolean); ++number) {
    const auto storage = static_cast<Storage>(number);
    if (format_of(storage) == format) return storage;
  }
  throw Unsupported(fmt::format("no kernel for {}", name_of(format)));
}

Format format_of(Storage storage) {
  constexpr std::array kFormats{Format::float64, Format::float32, Format::bfloat16, Format::float16,
                                Format::int64,   Format::int32,   Format::int16,    Format::int8,
                                Format::uint8,   Format::boolean};
  return kFormats.at(static_cast<std::size_t>(storage));
}

Placed::Placed(Executor& executor, Tensor tensor)
    : executor_(&executor), tensor_(std::move(tensor)), memory_(executor.place(tensor_)) {}

void* Placed::data() const { return memory_.get() + (tensor_.data() - tensor_.storage().data()); }

View Placed::view() const {
  View view{{.data = data(), .storage = storage_of(tensor_.format())}, {}};
  for (std::size_t dim = tensor_.rank(); dim-- > 0;) {
    if (!view.extend(tensor_.shape()[dim], tensor_.strides()[dim]) && tensor_.size() > 0) {
      throw Unsupported(fmt::format("no kernel for over {} separately strided dimensions",
                                    View::kMostDimensions));
    }
  }
  return view;
}

Matrices Placed::matrix() const {
  Matrices matrix{{.data = data(), .storage = storage_of(tensor_.format())}, {}, {}, {}};
  matrix.rows.extend(tensor_.shape().at(0), tensor_.strides()[0]);
  matrix.columns.extend(tensor_.shape().at(1), tensor_.strides()[1]);
  return matrix;
}

Tensor Placed::fetch() const {
  executor_->fetch(memory_.get(), tensor_);
  return tensor_;
}

Tensor Output::checked(std::string_view name, Tensors& outputs) const {
  Tensor tensor = fetch();
  attach(memory_.fault(name), outputs);
  return tensor;
}

void Output::deliver(const std::string& name, Tensors& outputs) const {
  outputs.emplace(name, checked(name, outputs));
}

Tensors Output::delivered() const {
  Tensors outputs;
  deliver("out", outputs);
  return outputs;
}

}  // namespace samebits::portable
