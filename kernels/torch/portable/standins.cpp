#include "kernels/torch/portable/standins.h"

#include <ATen/Context.h>
#include <ATen/TracerMode.h>
#include <torch/csrc/autograd/function.h>

#include "kernels/torch/hook/fork_safe.h"
#include "kernels/torch/hook/frames.h"

namespace samebits::binding {
namespace {

using c10::DispatchKey;
using c10::DispatchKeySet;
using c10::OperatorHandle;
using operators::Plan;
using Outcome = operators::Reply::Outcome;

// A stand-in for a factory sits on the device's own key, and all others above it.
void call_pytorch(const OperatorHandle& op, DispatchKeySet keys, Stack& stack) {
  if (keys.has(DispatchKey::BackendSelect)) {
    op.redispatchBoxed(
        keys & DispatchKeySet(DispatchKeySet::FULL_AFTER, DispatchKey::BackendSelect), &stack);
  } else {
    op.callBoxedForDispatchKey(DispatchKey::CompositeExplicitAutograd, stack);
  }
}

// Throws, unless gaps are allowed.
void report_gap(const OperatorHandle& op, const std::string& subject) {
  const hook::Site site = hook::python_site();
  const auto node = torch::autograd::get_current_node();
  const std::string file(site.file);
  const std::string module(site.module);
  const std::string backward = node ? node->name() : "";
  const operators::Gap gap{op.schema().name().c_str(),
                           subject.c_str(),
                           file.c_str(),
                           site.line,
                           module.c_str(),
                           backward.c_str()};
  const char* const error = samebits_portable_gap(&gap);
  TORCH_CHECK(error == nullptr, error);
}

bool any_tensor(at::ArrayRef<c10::IValue> values, bool (*test)(const at::Tensor&)) {
  bool found = false;
  for (const c10::IValue& value : values)
    for_each_tensor(value, [&](const at::Tensor& tensor) { found |= test(tensor); });
  return found;
}

bool holds_floats(at::ArrayRef<c10::IValue> values) {
  return any_tensor(values, [](const at::Tensor& tensor) {
    return tensor.is_floating_point() || tensor.is_complex() || tensor.is_quantized();
  });
}

// As in torch.export, where nothing is computed.
bool is_symbolic(const at::Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->has_symbolic_sizes_strides();
}

// Integers are exact in any order. Floats may also show only among the results, as of tan(1).
void call_on_integers(const OperatorHandle& op, DispatchKeySet keys, Stack& stack,
                      const std::string& subject) {
  const bool inexact = holds_floats(torch::jit::last(stack, op.schema().arguments().size()));
  if (inexact) report_gap(op, subject);
  call_pytorch(op, keys, stack);
  if (!inexact && holds_floats(torch::jit::last(stack, op.schema().returns().size())))
    report_gap(op, subject);
}

// While one lives, PyTorch lets the last of several writes to one place win, on every device.
class OrderedWrites {
 public:
  OrderedWrites() {
    const std::scoped_lock lock(hook::table_mutex());
    at::Context& context = at::globalContext();
    if (living++ == 0) was_off = !context.deterministicAlgorithms();
    if (was_off) context.setDeterministicAlgorithms(true, true);
  }
  OrderedWrites(const OrderedWrites&) = delete;
  OrderedWrites& operator=(const OrderedWrites&) = delete;
  ~OrderedWrites() {
    const std::scoped_lock lock(hook::table_mutex());
    if (--living == 0 && was_off) at::globalContext().setDeterministicAlgorithms(false, false);
  }

 private:
  static inline int living = 0;
  static inline bool was_off = false;
};

class PlannedKernel final : public c10::OperatorKernel {
 public:
  PlannedKernel(const Plan& plan, void (*before_each)()) : plan_(plan), before_each_(before_each) {}

  void operator()(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) const {
    before_each_();
    if (keys.has_backend(c10::BackendComponent::MetaBit)) return call_pytorch(op, keys, *stack);
    switch (plan_.treatment) {
      case Plan::Treatment::kernel:
        return call_kernel(op, keys, *stack);
      case Plan::Treatment::composite:
        return op.callBoxedForDispatchKey(composite_key(op), *stack);
      case Plan::Treatment::gap:
        report_gap(op, "");
        return call_pytorch(op, keys, *stack);
      default:
        // Its kernels may have been registered after its schema.
        if (op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd) &&
            !op.hasKernelForDispatchKey(DispatchKey::CPU) &&
            !op.hasKernelForDispatchKey(DispatchKey::CUDA)) {
          return call_pytorch(op, keys, *stack);
        }
        return call_on_integers(op, keys, *stack,
                                keys.has(DispatchKey::Sparse) ? "sparse tensors" : "");
    }
  }

 private:
  static DispatchKey composite_key(const OperatorHandle& op) {
    return op.hasKernelForDispatchKey(DispatchKey::CompositeExplicitAutograd)
               ? DispatchKey::CompositeExplicitAutograd
               : DispatchKey::CompositeExplicitAutogradNonFunctional;
  }

  void call_kernel(const OperatorHandle& op, DispatchKeySet keys, Stack& stack) const {
    // torch.jit.trace is still listening, so it notes this call by those that PyTorch's makes.
    if (at::tracer::impl::is_dispatch_enabled()) {
      if (op.hasKernelForDispatchKey(composite_key(op)))
        return op.callBoxedForDispatchKey(composite_key(op), stack);
      return call_on_integers(op, keys, stack, "torch.jit.trace");
    }
    const Attempt attempt = run_kernel(op.schema(), plan_.kernel, stack);
    if (attempt.outcome == Outcome::exact)
      return call_on_integers(op, keys, stack, attempt.subject);
    if (attempt.outcome == Outcome::moves) {
      const OrderedWrites ordered;
      return call_pytorch(op, keys, stack);
    }
    if (attempt.outcome == Outcome::gap) {
      report_gap(op, attempt.subject);
      call_pytorch(op, keys, stack);
    }
  }

  Plan plan_;
  void (*before_each_)();
};

class RoutedKernel final : public c10::OperatorKernel {
 public:
  explicit RoutedKernel(const Route& route) : route_(route) {}

  void operator()(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) const {
    const bool plain =
        !keys.has(DispatchKey::NestedTensor) &&
        !any_tensor(torch::jit::last(*stack, op.schema().arguments().size()), is_symbolic);
    if (plain && route_.take(*stack)) return;
    if (op.hasKernelForDispatchKey(DispatchKey::CompositeImplicitAutograd)) {
      return op.callBoxedForDispatchKey(DispatchKey::CompositeImplicitAutograd, *stack);
    }
    call_pytorch(op, keys, *stack);
  }

 private:
  Route route_;
};

}  // namespace

c10::KernelFunction standin_for(const Plan& plan, void (*before_each)()) {
  return c10::KernelFunction::makeFromBoxedKernel(
      c10::BoxedKernel::makeFromFunctor(std::make_unique<PlannedKernel>(plan, before_each)));
}

c10::KernelFunction standin_for(const Route& route) {
  return c10::KernelFunction::makeFromBoxedKernel(
      c10::BoxedKernel::makeFromFunctor(std::make_unique<RoutedKernel>(route)));
}

}  // namespace samebits::binding
