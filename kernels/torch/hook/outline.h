// What the watcher learns of a call without reading a tensor's values. Every call that computes
// comes through here, so nothing is allocated.
#pragma once

#include <ATen/Parallel.h>

#include <cmath>

#include "kernels/torch/hook/unseen.h"
#include "kernels/torch/hook/values.h"

namespace samebits::hook {

// A bit for each argument of the type Scalar: a value, where other integers are sizes or modes.
inline std::uint64_t scalars_of(const c10::FunctionSchema& schema) {
  std::uint64_t scalars = 0;
  for (std::size_t i = 0; i < std::min<std::size_t>(schema.arguments().size(), 64); ++i) {
    c10::TypePtr type = schema.arguments()[i].type();
    while (type->containedTypeSize() > 0) type = type->containedType(0);
    if (type->kind() == c10::TypeKind::NumberType) scalars |= std::uint64_t{1} << i;
  }
  return scalars;
}

// Of the tensors that are not in lists.
inline c10::DispatchKeySet keys_of(Inputs inputs) {
  c10::DispatchKeySet keys;
  for (const c10::IValue& input : inputs) {
    if (input.isTensor()) keys = keys | input.toTensor().key_set();
  }
  return keys;
}

class Outline {
 public:
  // Threads decide how a kernel splits its work, but two recordings must judge the same calls.
  Outline(std::uint32_t op, Inputs inputs, std::uint64_t scalars, bool by_threads) {
    mix(op);
    if (by_threads) mix(at::get_num_threads());
    for (const c10::IValue& input : inputs) {
      add(input, (scalars & 1) != 0);
      scalars >>= 1;
    }
  }

  std::uint64_t signature = 0;
  std::uint64_t elements = 0;
  c10::DispatchKeySet keys;
  std::string_view obstacle;       // as in obstacle_of
  bool has_values = true;          // not so for meta and fake tensors
  bool has_tangent = false;        // of forward-mode differentiation
  std::optional<at::Device> cuda;  // where it runs, if not on the CPU

 private:
  void mix(std::int64_t number) {
    signature = (signature ^ static_cast<std::uint64_t>(number)) * 0x9e3779b97f4a7c15;
    signature ^= signature >> 29;
  }

  void add(const c10::IValue& value, bool is_scalar) {
    if (value.isTensor()) {
      if (value.toTensor().defined()) add_tensor(value.toTensor());
    } else if (value.isList()) {
      for (const c10::IValue& item : value.toListRef()) add(item, is_scalar);
    } else if (value.isInt()) {
      is_scalar ? add_number(static_cast<double>(value.toInt())) : mix(value.toInt());
    } else if (value.isDouble()) {
      add_number(value.toDouble());
    } else if (value.isBool()) {
      mix(value.toBool() ? 1 : 2);
    } else if (value.isString()) {
      for (const char letter : value.toStringRef()) mix(letter);
    } else if (value.isDevice()) {
      add_device(value.toDevice());
    }
    mix(3);
  }

  // Kernels have paths of their own for an exponent, order or factor such as 0, 1/2, 2 or infinity.
  // Other numbers, such as a learning rate, are values like a tensor's.
  void add_number(double number) {
    if (std::isinf(number)) return mix(number > 0 ? 7 : -7);
    const bool special = std::abs(number) <= 3 && 2 * number == std::trunc(2 * number);
    mix(special ? static_cast<std::int64_t>(2 * number) : 8);
  }

  void add_device(at::Device device) {
    if (device.is_cpu()) return;
    mix(device.index());
    if (device.is_cuda()) {
      cuda = device;
    } else if (device.is_meta()) {
      has_values = false;
    } else {
      obstacle = unseen::kDevices;
    }
  }

  void add_tensor(const at::Tensor& tensor) {
    const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
    keys = keys | impl.key_set();
    if (const std::string_view found = obstacle_of(tensor); !found.empty()) {
      obstacle = found;
      // A fake tensor claims a real device, but its storage does not.
      const c10::Storage& storage = impl.unsafe_storage();
      has_values = has_values && !impl.key_set().has_backend(c10::BackendComponent::MetaBit) &&
                   (!storage || storage.device_type() != at::kMeta);
      return;
    }
    add_device(tensor.device());
    mix(static_cast<std::int64_t>(tensor.scalar_type()));
    for (const std::int64_t extent : tensor.sizes()) mix(extent);
    for (const std::int64_t stride : tensor.strides()) mix(stride);
    elements += static_cast<std::uint64_t>(tensor.numel());
    has_tangent = has_tangent || (impl.autograd_meta() != nullptr && tensor._fw_grad(0).defined());
  }
};

}  // namespace samebits::hook
