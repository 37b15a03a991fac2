#include "kernels/torch/hook/reading.h"

#include "kernels/torch/hook/borrowed.h"
#include "kernels/torch/hook/device_fingerprint.h"
#include "kernels/torch/hook/watch.h"

namespace samebits::hook {
namespace {

// From its first element to its last.
std::int64_t reach_of(const calls::View& view) {
  std::int64_t reach = 1;
  for (int dim = 0; dim < view.rank; ++dim) {
    if (view.shape[dim] == 0) return 0;
    reach += (view.shape[dim] - 1) * view.strides[dim];
  }
  return reach;
}

bool summarise(const calls::View& view, calls::Wants wants, calls::Summary& summary) {
  try {
    if (view.gpu < 0 || reach_of(view) == 0) {
      samebits_calls_summarise(&view, wants, on_each_thread, &summary);
      return true;
    }
    const at::Device device(at::kCUDA, static_cast<c10::DeviceIndex>(view.gpu));
    if (is_captured(device)) return false;
    summary = summary_on_device(view, wants, device);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

c10::StorageImpl* storage_at(void* address) { return static_cast<c10::StorageImpl*>(address); }

void add_item(const c10::IValue& value, calls::Datum datum, std::vector<calls::Datum>& data) {
  using Kind = calls::Datum::Kind;
  if (value.isTensor() && value.toTensor().defined()) {
    const at::Tensor& tensor = value.toTensor();
    const std::optional<calls::View> view = view_of(tensor);
    const bool is_number = tensor.unsafeGetTensorImpl()->is_wrapped_number() && tensor.is_cpu();
    datum.kind = !view ? Kind::unreadable : is_number ? Kind::number : Kind::tensor;
    datum.view = view.value_or(calls::View{.requires_grad = tensor.requires_grad()});
  } else if (value.isBool() || value.isInt()) {
    datum.kind = value.isBool() ? Kind::flag : Kind::integer;
    datum.integer = value.isBool() ? std::int64_t{value.toBool() ? 1 : 0} : value.toInt();
  } else if (value.isDouble()) {
    datum.kind = Kind::real;
    datum.real = value.toDouble();
  } else if (value.isString()) {
    datum.kind = Kind::text;
    datum.text = {value.toStringRef().data(), value.toStringRef().size()};
  } else if (value.isComplexDouble()) {
    add_item(value.toComplexDouble().real(), datum, data);
    return add_item(value.toComplexDouble().imag(), datum, data);
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) add_item(item, datum, data);
    return;
  }
  data.push_back(datum);
}

}  // namespace

std::optional<calls::View> view_of(const at::Tensor& tensor) {
  if (!is_plain(tensor)) return std::nullopt;
  const c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  c10::StorageImpl& storage = *impl.unsafe_storage().unsafeGetStorageImpl();
  const c10::DataPtr& memory = storage.data_ptr();
  const calls::View view{.storage = &storage,
                         .memory = static_cast<const std::byte*>(memory.get()),
                         .bytes = static_cast<std::int64_t>(storage.nbytes()),
                         .offset = impl.storage_offset(),
                         .shape = impl.sizes().data(),
                         .strides = impl.strides().data(),
                         .rank = static_cast<std::int32_t>(impl.dim()),
                         .gpu = tensor.is_cpu() ? -1 : tensor.device().index(),
                         .format = format_of(tensor.scalar_type()),
                         .complex = tensor.is_complex(),
                         .requires_grad = impl.requires_grad(),
                         .fixed = !storage.resizable(),
                         .foreign = memory.get() != memory.get_context()};
  // Sharded training frees a tensor's storage, and still passes it to the likes of zeros_like.
  const std::int64_t reach = reach_of(view);
  const bool fits =
      (view.offset + reach) * static_cast<std::int64_t>(impl.itemsize()) <= view.bytes;
  return reach == 0 || (fits && view.memory != nullptr) ? std::optional(view) : std::nullopt;
}

void add_data(const c10::IValue& value, std::size_t slot, std::vector<calls::Datum>& data) {
  add_item(value, {.slot = static_cast<std::uint32_t>(slot)}, data);
}

calls::Services reading_services() {
  namespace weak = c10::raw::weak_intrusive_ptr;
  return {.summarise = summarise,
          .hold = [](void* storage) { weak::incref(storage_at(storage)); },
          .is_alive = [](void* storage) { return weak::use_count(storage_at(storage)) > 0; },
          .release = [](void* storage) { weak::decref(storage_at(storage)); }};
}

// For tests, which hold the devices' code against the host's. If `piece` is 0, the tensor is read
// as a recording reads it; else by the devices' code, wherever it is.
extern "C" [[gnu::visibility("default")]] bool samebits_record_summary(c10::TensorImpl* address,
                                                                       std::int64_t piece,
                                                                       calls::Summary* summary) {
  const at::Tensor tensor = tensor_at(address).toTensor();
  const std::optional<calls::View> view = view_of(tensor);
  if (!view) return false;
  const calls::Wants wants{.sketch = is_float(view->format), .number = tensor.numel() > 0};
  if (piece == 0 || tensor.numel() == 0) return summarise(*view, wants, *summary);
  *summary = summary_on_device(*view, wants, tensor.device(), piece);
  return true;
}

}  // namespace samebits::hook
