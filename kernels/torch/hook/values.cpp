#include "kernels/torch/hook/values.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <array>

#include "core/error.h"
#include "kernels/torch/hook/unseen.h"

namespace samebits::hook {
namespace {

template <class T>
using Spelling = std::pair<std::string_view, T>;

constexpr std::array<Spelling<at::ScalarType>, 17> kTypes{{
    {"float32", at::kFloat},
    {"float64", at::kDouble},
    {"bfloat16", at::kBFloat16},
    {"float16", at::kHalf},
    {"int64", at::kLong},
    {"bool", at::kBool},
    {"int32", at::kInt},
    {"int16", at::kShort},
    {"int8", at::kChar},
    {"uint8", at::kByte},
    {"float8_e4m3fn", at::kFloat8_e4m3fn},
    {"float8_e5m2", at::kFloat8_e5m2},
    {"float8_e4m3fnuz", at::kFloat8_e4m3fnuz},
    {"float8_e5m2fnuz", at::kFloat8_e5m2fnuz},
    {"complex32", at::kComplexHalf},
    {"complex64", at::kComplexFloat},
    {"complex128", at::kComplexDouble},
}};
constexpr std::array<Spelling<at::MemoryFormat>, 4> kMemoryFormats{{
    {"contiguous_format", at::MemoryFormat::Contiguous},
    {"preserve_format", at::MemoryFormat::Preserve},
    {"channels_last", at::MemoryFormat::ChannelsLast},
    {"channels_last_3d", at::MemoryFormat::ChannelsLast3d},
}};
constexpr std::array<Spelling<at::Layout>, 1> kLayouts{{{"strided", at::kStrided}}};
constexpr std::int64_t kAlignment = 64;

[[noreturn]] void cannot_hold(std::string_view kind) { throw Unsupported(std::string(kind)); }

template <class T, std::size_t N>
Value spelt(const std::array<Spelling<T>, N>& spellings, T thing) {
  const auto found = std::ranges::find(spellings, thing, &Spelling<T>::second);
  if (found == spellings.end()) cannot_hold(unseen::kFormats);
  return Symbol{std::string(found->first)};
}

template <class T, std::size_t N>
std::optional<T> meant(const std::array<Spelling<T>, N>& spellings, std::string_view name) {
  const auto found = std::ranges::find(spellings, name, &Spelling<T>::first);
  return found == spellings.end() ? std::nullopt : std::optional(found->second);
}

auto spelling_of(at::ScalarType type) {
  return std::ranges::find(kTypes, type, &Spelling<at::ScalarType>::second);
}

bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

c10::TypePtr without_optional(const c10::TypePtr& type) {
  const auto optional = type->cast<c10::OptionalType>();
  return optional ? optional->getElementType() : type;
}

// The memory from the 64-byte boundary before the first element up to the last one.
Operand operand_of(const at::Tensor& given, bool copy) {
  if (!is_plain(given)) cannot_hold(obstacle_of(given));
  const std::int64_t parts = given.is_complex() ? 2 : 1;
  const auto width = static_cast<std::int64_t>(given.element_size());
  const bool empty = given.numel() == 0;
  const std::int64_t lead = empty ? 0 : given.storage_offset() % (kAlignment / width);
  Shape shape = given.sizes().vec();
  Shape strides = given.strides().vec();
  std::int64_t reach = empty ? 0 : lead + 1;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if (!empty) reach += (shape[dim] - 1) * strides[dim];
    strides[dim] *= parts;
  }
  if (given.is_complex()) {
    shape.push_back(2);
    strides.push_back(1);
  }
  // Sharded training frees a tensor's storage, and still passes it to the likes of zeros_like.
  const auto needed = static_cast<std::size_t>((given.storage_offset() - lead + reach) * width);
  if (!empty && given.storage().nbytes() < needed) cannot_hold(unseen::kUncopied);
  // The const accessor leaves a copy-on-write tensor shared.
  auto* start = static_cast<std::byte*>(const_cast<void*>(given.const_data_ptr())) - (lead * width);
  auto owner = std::make_shared<at::Tensor>(given);
  if (!given.is_cpu() && !empty) {
    // The copy waits for the current stream, which has the operator. This has never run on a GPU.
    const c10::impl::ForceDispatchKeyGuard keys = plain_dispatch();
    *owner = at::from_blob(start, {reach * width}, given.options().dtype(at::kByte)).cpu();
    start = static_cast<std::byte*>(owner->data_ptr());
  }
  const Format format = format_of(given.scalar_type());
  const Tensor tensor =
      Tensor::over(format, {start, static_cast<std::size_t>(reach * width)}, owner)
          .view(std::move(shape), std::move(strides), lead * parts);
  return {.tensor = copy && given.is_cpu() ? tensor.clone() : tensor,
          .device = given.device().str(),
          .complex = given.is_complex(),
          .number = given.unsafeGetTensorImpl()->is_wrapped_number()};
}

Value item_of(const c10::IValue& value, bool copy) {
  if (value.isNone()) return {};
  if (value.isTensor()) {
    return value.toTensor().defined() ? Value(operand_of(value.toTensor(), copy)) : Value();
  }
  if (value.isBool()) return value.toBool();
  if (value.isInt()) return value.toInt();
  if (value.isDouble()) return value.toDouble();
  if (value.isString()) return value.toStringRef();
  if (value.isDevice()) return value.toDevice().str();
  if (value.isGenerator()) return Opaque{"generator"};
  if (!value.isComplexDouble()) cannot_hold(unseen::kUncopied);
  const std::array parts{value.toComplexDouble().real(), value.toComplexDouble().imag()};
  return Operand{
      .tensor = Tensor::of(Format::float64, {2}, parts), .complex = true, .number = true};
}

using Memory = std::pair<const std::byte*, const std::byte*>;

// The storage of each of its tensors. Two storages may overlap, as those made from one NumPy array.
std::vector<Memory> memory_of(const c10::IValue& value) {
  std::vector<Memory> found;
  for (const c10::IValue& item : value.isList() ? value.toListRef() : c10::ArrayRef(value)) {
    if (!item.isTensor() || !item.toTensor().defined() || !is_plain(item.toTensor())) continue;
    const c10::Storage& storage = item.toTensor().storage();
    const auto* start = static_cast<const std::byte*>(storage.data());
    found.emplace_back(start, start + storage.nbytes());
  }
  return found;
}

bool overlap(const std::vector<Memory>& some, const std::vector<Memory>& others) {
  return std::ranges::any_of(some, [&](const Memory& one) {
    return std::ranges::any_of(others, [&](const Memory& other) {
      return std::less()(one.first, other.second) && std::less()(other.first, one.second);
    });
  });
}

at::Tensor tensor_of(const Operand& operand) {
  const Tensor& tensor = operand.tensor;
  at::ScalarType type = scalar_type_of(tensor.format());
  Shape shape = tensor.shape();
  Shape strides = tensor.strides();
  std::int64_t offset = tensor.offset();
  if (operand.complex) {
    type = c10::toComplexType(type);
    shape.pop_back();
    strides.pop_back();
    for (std::int64_t& stride : strides) stride /= 2;
    offset /= 2;
  }
  const auto length = static_cast<std::int64_t>(tensor.storage().size() / c10::elementSize(type));
  const at::Device device(operand.device);
  // PyTorch's own copy would start OpenMP's threads, after which the program's forks may hang.
  at::Tensor placed = at::empty({length}, at::dtype(type));
  std::copy_n(tensor.storage().data(), placed.nbytes(), static_cast<std::byte*>(placed.data_ptr()));
  placed = placed.to(device).as_strided(shape, strides, offset);
  if (operand.number) placed.unsafeGetTensorImpl()->set_wrapped_number(true);
  return placed;
}

c10::IValue item_for(const Value& value, const c10::TypePtr& type) {
  if (const auto* operand = value.as<Operand>()) {
    const bool is_scalar = without_optional(type)->kind() == c10::TypeKind::NumberType;
    return is_scalar ? c10::IValue(tensor_of(*operand).item()) : c10::IValue(tensor_of(*operand));
  }
  if (const auto* flag = value.as<bool>()) return *flag;
  if (const auto* integer = value.as<std::int64_t>()) return *integer;
  if (const auto* real = value.as<double>()) return *real;
  if (const auto* text = value.as<std::string>()) {
    const bool is_device = without_optional(type)->kind() == c10::TypeKind::DeviceObjType;
    return is_device ? c10::IValue(at::Device(*text)) : c10::IValue(*text);
  }
  if (const auto* symbol = value.as<Symbol>()) {
    if (const auto scalar_type = meant(kTypes, symbol->name)) return *scalar_type;
    if (const auto format = meant(kMemoryFormats, symbol->name)) return *format;
    if (const auto layout = meant(kLayouts, symbol->name)) return *layout;
    throw Unsupported("there is no torch." + symbol->name);
  }
  return type->kind() == c10::TypeKind::TensorType ? c10::IValue(at::Tensor()) : c10::IValue();
}

}  // namespace

Operator operator_of(const c10::OperatorHandle& handle) {
  const c10::FunctionSchema& schema = handle.schema();
  Operator op{.name = schema.name(), .overload = schema.overload_name()};
  for (const c10::Argument& argument : schema.arguments()) {
    if (is_written(argument)) op.written.push_back(argument.name());
  }
  const auto has_kernel = [&](c10::DispatchKey key) { return handle.hasKernelForDispatchKey(key); };
  op.composite = has_kernel(c10::DispatchKey::CompositeImplicitAutograd) &&
                 !has_kernel(c10::DispatchKey::CPU) &&
                 !has_kernel(c10::DispatchKey::CompositeExplicitAutograd);
  op.view = handle.hasTag(at::Tag::inplace_view) ||
            std::ranges::any_of(schema.returns(), [](const c10::Argument& returned) {
              return returned.alias_info() != nullptr && !is_written(returned);
            });
  op.random = handle.hasTag(at::Tag::nondeterministic_seeded);
  return op;
}

std::string_view obstacle_of(const at::Tensor& tensor) {
  using Key = c10::DispatchKey;
  constexpr c10::DispatchKeySet kTransforms(
      {Key::Functionalize, Key::FuncTorchBatched, Key::FuncTorchGradWrapper, Key::Batched});
  constexpr c10::DispatchKeySet kLazy({Key::Conjugate, Key::Negative, Key::ZeroTensor});
  // A subclass comes first, since it may answer any other question in Python.
  const c10::DispatchKeySet keys = tensor.key_set();
  if (keys.has(Key::Python)) return unseen::kSubclass;
  if (keys.has_any(kTransforms)) return unseen::kTransformed;
  if (tensor.is_nested()) return unseen::kNested;
  if (tensor.is_quantized() || tensor.is_mkldnn()) return unseen::kOpaque;
  if (tensor.layout() != at::kStrided) return unseen::kSparse;
  if (!tensor.is_cpu() && !tensor.is_cuda()) return unseen::kDevices;
  if (keys.has_any(kLazy)) return unseen::kLazy;
  if (spelling_of(tensor.scalar_type()) == kTypes.end()) return unseen::kFormats;
  return tensor.has_storage() ? std::string_view() : unseen::kUncopied;
}

c10::IValue tensor_at(c10::TensorImpl* address) {
  using Pointer = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
  return address == nullptr ? c10::IValue() : at::Tensor(Pointer::reclaim_copy(address));
}

at::ScalarType scalar_type_of(Format format) { return *meant(kTypes, name_of(format)); }

Format format_of(at::ScalarType type) {
  static const auto formats = [] {
    std::array<Format, static_cast<std::size_t>(at::ScalarType::NumOptions)> all{};
    for (const auto& [name, own] : kTypes) {
      all.at(static_cast<std::size_t>(own)) =
          *format_named(spelling_of(c10::toRealValueType(own))->first);
    }
    return all;
  }();
  return formats.at(static_cast<std::size_t>(type));
}

c10::impl::ForceDispatchKeyGuard plain_dispatch() {
  return {c10::default_included_set, c10::default_excluded_set | c10::autograd_dispatch_keyset};
}

Value value_of(const c10::IValue& value, const c10::Argument& argument, bool copy) {
  if (value.isList()) {
    List list;
    for (const c10::IValue& item : value.toListRef()) list.push_back(item_of(item, copy));
    return list;
  }
  if (!value.isInt()) return item_of(value, copy);
  switch (without_optional(argument.real_type())->kind()) {
    case c10::TypeKind::ScalarTypeType:
      return spelt(kTypes, value.toScalarType());
    case c10::TypeKind::MemoryFormatType:
      return spelt(kMemoryFormats, value.toMemoryFormat());
    case c10::TypeKind::LayoutType:
      return spelt(kLayouts, value.toLayout());
    default:
      return value.toInt();
  }
}

Arguments arguments_of(const c10::FunctionSchema& schema, Inputs inputs) {
  std::vector<Memory> changed;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (is_changed(schema, i)) std::ranges::copy(memory_of(inputs[i]), std::back_inserter(changed));
  }
  Arguments arguments;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const c10::Argument& argument = schema.arguments()[i];
    const bool copy =
        is_changed(schema, i) || (!changed.empty() && overlap(memory_of(inputs[i]), changed));
    arguments.push_back({argument.name(), value_of(inputs[i], argument, copy)});
  }
  return arguments;
}

Results results_of(const c10::FunctionSchema& schema, const torch::jit::Stack& after,
                   const torch::jit::Stack& returned) {
  Results results;
  for (std::size_t i = 0; i < returned.size(); ++i) {
    const c10::Argument& argument = schema.returns().at(i);
    if (is_written(argument)) continue;
    results.push_back({std::to_string(i), value_of(returned[i], argument, false)});
  }
  for (std::size_t i = 0; i < after.size(); ++i) {
    const c10::Argument& argument = schema.arguments()[i];
    if (is_changed(schema, i))
      results.push_back({argument.name(), value_of(after[i], argument, false)});
  }
  return results;
}

bool is_changed(const c10::FunctionSchema& schema, std::size_t index) {
  const c10::Argument& argument = schema.arguments()[index];
  // The batch norms update their running statistics unannounced.
  return is_written(argument) ||
         (argument.name().starts_with("running_") && !schema.name().ends_with("backward"));
}

c10::IValue ivalue_of(const Value& value, const c10::Argument& argument) {
  const auto* items = value.as<List>();
  if (items == nullptr) return item_for(value, argument.type());
  const c10::TypePtr type = without_optional(argument.type())->containedType(0);
  c10::impl::GenericList list(type);
  for (const Value& item : *items) list.push_back(item_for(item, type));
  return list;
}

}  // namespace samebits::hook
