#include "kernels/operators/context.h"

#include <algorithm>

namespace samebits::operators {

using Kind = Argument::Kind;

const char* name_of(Storage storage) {
  constexpr std::array kNames{"float64", "float32", "bfloat16", "float16", "int64",
                              "int32",   "int16",   "int8",     "uint8",   "bool"};
  return kNames.at(static_cast<std::size_t>(storage));
}

const Argument* Context::find(std::string_view name) const {
  for (const Argument& argument : arguments()) {
    if (argument.name == name) return argument.kind == Kind::none ? nullptr : &argument;
  }
  return nullptr;
}

const Argument& Context::expect(std::string_view name, Kind kind) const {
  const Argument* const argument = find(name);
  require(argument != nullptr && argument->kind == kind, "'{}' is missing, or of the wrong type",
          name);
  return *argument;
}

const Array& Context::array(std::string_view name) const {
  return *expect(name, Kind::array).arrays;
}

const Array& Context::reals(std::string_view name) const {
  const Array& found = array(name);
  require(found.storage == storage_, "expected '{}' to have the dtype {}, but got {}", name,
          name_of(storage_), name_of(found.storage));
  return found;
}

std::span<const Array> Context::arrays(std::string_view name) const {
  const Argument& list = expect(name, Kind::arrays);
  return {list.arrays, static_cast<std::size_t>(list.integer)};
}

Input Context::input(std::string_view name) const {
  const Argument* const argument = find(name);
  if (argument != nullptr && argument->kind == Kind::real) return argument->real;
  if (argument != nullptr && argument->kind == Kind::integer)
    return static_cast<double>(argument->integer);
  return array(name);
}

Index Context::integer(std::string_view name) const { return expect(name, Kind::integer).integer; }

double Context::real(std::string_view name) {
  const Input given = input(name);
  if (!is_present(given.array)) return given.number;
  require(size_of(given.array) == 1, "'{}' must have one element", name);
  return read_reals(given.array).front();
}

Dims Context::integers(std::string_view name) const {
  const Argument* const argument = find(name);
  if (argument == nullptr) return {};
  return argument->kind == Kind::integer ? dims_of({argument->integer})
                                         : expect(name, Kind::integers).integers;
}

Dims Context::integers(std::string_view name, int count) const {
  Dims given = integers(name);
  if (given.size() == 1) {
    given.values.fill(given[0]);
    given.count = count;
  }
  require(given.size() == count, "'{}' must have 1 or {} values, but has {}", name, count,
          given.size());
  return given;
}

Array Context::allocate(const Dims& shape, Storage storage, const Order& order) {
  if (std::ranges::any_of(shape, [](Index extent) { return extent < 0; })) {
    throw Error(fmt::format("the result would have the size {}", text_of(shape)));
  }
  Array array{.storage = storage, .shape = shape, .strides = strides_for(shape, order)};
  device_.allocate(array);
  return array;
}

std::optional<Array> Context::destination(const Dims& shape, Storage storage) const {
  const Array* const wanted = request_.destination;
  const bool fits =
      wanted != nullptr && wanted->storage == storage && wanted->shape == shape && !wanted->on_host;
  return fits && !may_repeat(*wanted) ? std::optional(*wanted) : std::nullopt;
}

template <class T>
std::vector<T> Context::read(const Array& array) {
  std::vector<T> values(static_cast<std::size_t>(size_of(array)));
  if (values.empty()) return values;
  portable::View view{{.data = array.data, .storage = array.storage},
                      walk_of(array, 0, rank_of(array))};
  std::vector<std::byte> copy;
  if (!array.on_host) {
    copy.resize(
        static_cast<std::size_t>((view.offset_of(view.size - 1) + 1) * width_of(array.storage)));
    device_.download(array, copy.data(), copy.size());
    view.data = copy.data();
  }
  const bool whole = std::is_integral_v<T> && array.storage == Storage::int64;
  for (Index i = 0; i < view.size; ++i) {
    values[static_cast<std::size_t>(i)] =
        whole ? view.as<T>()[view.offset_of(i)] : static_cast<T>(view.read<double>(i));
  }
  return values;
}

std::vector<Index> Context::read_indices(const Array& array) {
  require(!is_floating(array.storage), "expected integer indices, but got {}",
          name_of(array.storage));
  return read<Index>(array);
}

std::vector<double> Context::read_reals(const Array& array) { return read<double>(array); }

Array Context::upload(const void* values, std::size_t count, Storage storage) {
  Array array{
      .storage = storage, .shape = dims_of({static_cast<Index>(count)}), .strides = dims_of({1})};
  device_.upload(array, values);
  return array;
}

Array Context::upload(std::span<const Index> values) {
  return upload(values.data(), values.size(), Storage::int64);
}
Array Context::upload(std::span<const double> values) {
  return upload(values.data(), values.size(), Storage::float64);
}

}  // namespace samebits::operators
