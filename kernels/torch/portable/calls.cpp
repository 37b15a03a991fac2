#include "kernels/torch/portable/calls.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/empty_strided.h>
#include <c10/core/DeviceGuard.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "kernels/torch/portable/resources.h"

namespace samebits::binding {
namespace {

using operators::Argument;
using operators::Array;
using operators::Dims;
using operators::Reply;
using operators::Storage;

// In the order of Storage.
constexpr std::array kScalarTypes{at::kDouble, at::kFloat, at::kBFloat16, at::kHalf, at::kLong,
                                  at::kInt,    at::kShort, at::kChar,     at::kByte, at::kBool};

// The call holds something that no kernel takes.
struct Foreign : std::runtime_error {
  using runtime_error::runtime_error;
};

Storage storage_for(at::ScalarType type) {
  const auto* const found = std::ranges::find(kScalarTypes, type);
  if (found == kScalarTypes.end()) throw Foreign(std::string("the dtype ") + c10::toString(type));
  return static_cast<Storage>(found - kScalarTypes.begin());
}

void append_to(Dims& dims, std::int64_t value) {
  if (dims.count == Dims::kMost)
    throw Foreign("over " + std::to_string(Dims::kMost) + " dimensions");
  dims[dims.count++] = value;
}

at::IntArrayRef span_of(const Dims& dims) { return {dims.begin(), dims.end()}; }

bool is_written(const c10::Argument& argument) {
  return argument.alias_info() != nullptr && argument.alias_info()->isWrite();
}

bool is_dtype(const c10::Argument& argument) {
  c10::TypePtr type = argument.real_type();
  if (const auto optional = type->cast<c10::OptionalType>()) type = optional->getElementType();
  return type->kind() == c10::TypeKind::ScalarTypeType;
}

class KernelCall {
 public:
  KernelCall(const c10::FunctionSchema& schema, Stack& stack)
      : schema_(schema), stack_(stack), given_(torch::jit::last(stack, schema.arguments().size())) {
    std::size_t count = 0;
    for (const c10::IValue& value : given_) {
      count += value.isList() ? value.toListRef().size() : 1;
      for_each_tensor(value, [&](const at::Tensor& tensor) {
        if (device_.is_cpu()) device_ = tensor.device();
      });
    }
    if (!device_.is_cpu() && !device_.is_cuda()) throw Foreign("the device " + device_.str());
    arrays_.reserve(count);  // arguments point into it
    arguments_.reserve(given_.size());
    for (std::size_t i = 0; i < given_.size(); ++i) take(schema.arguments()[i], given_[i]);
  }

  Attempt run(int kernel) {
    const c10::OptionalDeviceGuard on_device(device_.is_cuda() ? std::optional(device_)
                                                               : std::nullopt);
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    const operators::Request request{
        .kernel = kernel,
        .arguments = arguments_.data(),
        .count = static_cast<int>(arguments_.size()),
        .destination = destination_,
        .default_float = storage_for(c10::get_default_dtype_as_scalartype())};
    operators::Services services = resources_of(device_);
    services.context = this;
    services.allocate = [](void* self, Array* array) {
      return served(self, [&](KernelCall& call) { call.allocate(*array); });
    };
    services.draw = [](void* self, std::uint64_t* seed, std::uint64_t* number) {
      return served(
          self, [&](KernelCall& call) { std::tie(*seed, *number) = next_draw(call.generator_); });
    };
    Reply reply;
    samebits_portable_run(&request, &services, &reply);
    if (failure_) std::rethrow_exception(failure_);
    TORCH_CHECK(reply.outcome != Reply::Outcome::refused, schema_.name(), ": ", reply.text);
    TORCH_CHECK_INDEX(reply.outcome != Reply::Outcome::bad_index, schema_.name(), ": ", reply.text);
    if (reply.outcome == Reply::Outcome::done) answer(reply);
    return {reply.outcome, reply.text};
  }

 private:
  template <class Work>
  static bool served(void* self, Work work) {
    KernelCall& call = *static_cast<KernelCall*>(self);
    try {
      work(call);
      return true;
    } catch (...) {
      call.failure_ = std::current_exception();
      return false;
    }
  }

  const Array* describe(const c10::IValue& value, bool written) {
    Array& array = arrays_.emplace_back();
    if (!value.isTensor() || !value.toTensor().defined()) return &array;
    const at::Tensor& tensor = value.toTensor();
    if (tensor.layout() != at::kStrided || tensor.is_nested())
      throw Foreign("sparse, nested or oneDNN tensors");
    TORCH_CHECK(tensor.is_cpu() || tensor.device() == device_, schema_.name(),
                ": expected all tensors to be on one device, but found ", device_, " and ",
                tensor.device());
    array.storage = storage_for(tensor.scalar_type());
    array.data = written ? tensor.mutable_data_ptr() : const_cast<void*>(tensor.const_data_ptr());
    array.on_host = tensor.device() != device_;
    for (const std::int64_t size : tensor.sizes()) append_to(array.shape, size);
    for (const std::int64_t stride : tensor.strides()) append_to(array.strides, stride);
    array.handle = static_cast<int>(tensors_.size());
    tensors_.push_back(tensor);
    return &array;
  }

  static void take_number(const at::Scalar& number, Argument& argument) {
    if (number.isComplex()) throw Foreign("complex numbers");
    const bool whole = number.isIntegral(true) && number.type() != at::kUInt64;
    argument.kind = whole ? Argument::Kind::integer : Argument::Kind::real;
    if (whole) argument.integer = number.toLong();
    if (!whole) argument.real = number.toDouble();
  }

  void take_list(const c10::Argument& declared, const c10::IValue& value, Argument& argument) {
    const bool of_tensors = value.isTensorList() || value.isOptionalTensorList();
    argument.kind = of_tensors ? Argument::Kind::arrays : Argument::Kind::integers;
    argument.arrays = arrays_.data() + arrays_.size();
    for (const c10::IValue& item : value.toListRef()) {
      ++argument.integer;
      if (of_tensors) describe(item, is_written(declared));
      if (!of_tensors) append_to(argument.integers, item.toScalar().toLong());
    }
  }

  void take(const c10::Argument& declared, const c10::IValue& value) {
    const bool in_place = &declared == schema_.arguments().data() && is_written(declared) &&
                          !schema_.returns().empty();
    if (declared.is_out() || in_place) {
      if (!value.isTensor()) throw Foreign("a list of results");
      if (outs_.empty()) destination_ = describe(value, true);
      outs_.push_back(value.toTensor());
      if (declared.is_out()) return;
    }
    Argument& argument = arguments_.emplace_back();
    argument.name = declared.name().c_str();
    if (value.isTensor() && value.toTensor().defined()) {
      if (value.toTensor().unsafeGetTensorImpl()->is_wrapped_number())
        return take_number(number_in(value.toTensor()), argument);
      argument.kind = Argument::Kind::array;
      argument.arrays = in_place ? destination_ : describe(value, is_written(declared));
    } else if (value.isInt() && is_dtype(declared)) {
      argument.kind = Argument::Kind::storage;
      argument.integer = static_cast<std::int64_t>(storage_for(value.toScalarType()));
    } else if (value.isScalar()) {
      take_number(value.toScalar(), argument);
    } else if (value.isString()) {
      argument.kind = Argument::Kind::text;
      argument.text = value.toStringRef().c_str();
    } else if (value.isList()) {
      take_list(declared, value, argument);
    } else if (value.isGenerator()) {
      generator_ = value.toGenerator();
    }
  }

  // item() would be a call of its own.
  static at::Scalar number_in(const at::Tensor& wrapped) {
    if (wrapped.scalar_type() == at::kDouble) return *wrapped.const_data_ptr<double>();
    return wrapped.scalar_type() == at::kLong ? *wrapped.const_data_ptr<std::int64_t>()
                                              : wrapped.item();
  }

  void allocate(Array& array) {
    const at::ScalarType type = kScalarTypes.at(static_cast<std::size_t>(array.storage));
    array.handle = static_cast<int>(tensors_.size());
    tensors_.push_back(at::empty_strided(span_of(array.shape), span_of(array.strides),
                                         at::dtype(type).device(device_)));
    array.data = tensors_.back().mutable_data_ptr();
  }

  at::Tensor tensor_for(const Array& result) {
    if (result.handle == Array::kAbsent) return {};
    const at::Tensor& tensor = tensors_.at(static_cast<std::size_t>(result.handle));
    if (tensor.sizes() != span_of(result.shape) || tensor.strides() != span_of(result.strides)) {
      tensor.unsafeGetTensorImpl()->set_sizes_and_strides(span_of(result.shape),
                                                          span_of(result.strides));
    }
    return tensor;
  }

  void answer(const Reply& reply) {
    const std::size_t count = schema_.returns().size();
    TORCH_INTERNAL_ASSERT(count == static_cast<std::size_t>(reply.count), schema_.name());
    std::array<at::Tensor, std::tuple_size_v<decltype(reply.results)>> results;
    for (std::size_t i = 0; i < count; ++i) {
      results[i] = tensor_for(reply.results[i]);
      if (i >= outs_.size()) continue;
      if (!schema_.arguments().back().is_out()) {
        TORCH_CHECK(results[i].sizes() == outs_[i].sizes(), schema_.name(), ": a result of size ",
                    results[i].sizes(), " does not fit in place of ", outs_[i].sizes());
      }
      deliver(results[i], outs_[i]);
      results[i] = outs_[i];
    }
    torch::jit::drop(stack_, given_.size());
    for (std::size_t i = 0; i < count; ++i) stack_.emplace_back(std::move(results[i]));
  }

  const c10::FunctionSchema& schema_;
  Stack& stack_;
  at::ArrayRef<c10::IValue> given_;
  at::Device device_ = at::kCPU;
  std::vector<Argument> arguments_;
  std::vector<Array> arrays_;
  c10::SmallVector<at::Tensor, 12> tensors_;  // by handle
  c10::SmallVector<at::Tensor, 3> outs_;
  const Array* destination_ = nullptr;
  at::Generator generator_;
  std::exception_ptr failure_;
};

}  // namespace

Attempt run_kernel(const c10::FunctionSchema& schema, int kernel, Stack& stack) {
  try {
    return KernelCall(schema, stack).run(kernel);
  } catch (const Foreign& foreign) {
    return {Reply::Outcome::exact, foreign.what()};
  }
}

void deliver(const at::Tensor& result, const at::Tensor& out) {
  if (!result.defined() || result.is_same(out)) return;
  TORCH_CHECK(c10::canCast(result.scalar_type(), out.scalar_type()), "result type ",
              result.scalar_type(), " can't be cast to the desired output type ",
              out.scalar_type());
  at::native::resize_output(out, result.sizes());
  out.copy_(result);
}

}  // namespace samebits::binding
