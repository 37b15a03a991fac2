// Puts the stand-ins into PyTorch's dispatcher, and takes them out again.
//
// They go on the key BackendSelect. Every call passes it just before a device's kernel, so one
// registration covers all devices and layouts, and PyTorch's own kernels stay within reach.
#include <ATen/Context.h>
#include <c10/core/AutogradState.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <unordered_set>

#include "kernels/torch/portable/standins.h"

namespace samebits::binding {
namespace {

bool returns_data(const c10::Argument& result) {
  const bool is_view = result.alias_info() != nullptr && !result.alias_info()->isWrite();
  const std::string type = result.type()->str();
  return !is_view &&
         (type.find("Tensor") != std::string::npos || type == "Scalar" || type == "float");
}

operators::Plan plan_of(const c10::OperatorHandle& op) {
  using enum c10::DispatchKey;
  const c10::FunctionSchema& schema = op.schema();
  const auto has = [&](c10::DispatchKey key) { return op.hasKernelForDispatchKey(key); };
  const bool reshapes = op.hasTag(at::Tag::inplace_view) || op.hasTag(at::Tag::view_copy);
  const operators::Signature signature{
      .name = schema.name().c_str(),
      .overload = schema.overload_name().c_str(),
      .computes =
          !reshapes && (schema.is_mutable() || std::ranges::any_of(schema.returns(), returns_data)),
      .random = op.hasTag(at::Tag::nondeterministic_seeded),
      .decomposes = has(CompositeImplicitAutograd) && !has(CPU) && !has(CUDA),
      .composite = has(CompositeExplicitAutograd) || has(CompositeExplicitAutogradNonFunctional),
      .cpu_kernel = has(CPU),
      .cuda_kernel = has(CUDA)};
  operators::Plan plan;
  samebits_portable_plan(&signature, &plan);
  return plan;
}

// The dispatcher is locked while it tells of an operator, so that one is seen to later.
std::atomic<bool> operators_are_new = false;

struct Newcomers final : c10::OpRegistrationListener {
  void onOperatorRegistered(const c10::OperatorHandle& /*op*/) override {
    operators_are_new = true;
  }
  void onOperatorDeregistered(const c10::OperatorHandle& /*op*/) override {}
};

// With these on, PyTorch would send batch norm and recurrent layers to kernels that are gaps.
struct Libraries {
  bool cudnn = at::globalContext().userEnabledCuDNN();
  bool onednn = at::globalContext().userEnabledMkldnn();

  void apply() const {
    at::globalContext().setUserEnabledCuDNN(cudnn);
    at::globalContext().setUserEnabledMkldnn(onednn);
  }
};

// A GPU's backward pass would run on a thread that numbers new nodes by itself, and those numbers
// order the sums of gradients. This switch is one thread's; startup/portable.py sees to the others.
class BackwardInPlace {
 public:
  BackwardInPlace() { state().set_multithreading_enabled(false); }
  BackwardInPlace(const BackwardInPlace&) = delete;
  BackwardInPlace& operator=(const BackwardInPlace&) = delete;
  ~BackwardInPlace() { state().set_multithreading_enabled(before_); }

 private:
  static c10::AutogradState& state() { return c10::AutogradState::get_tls_state(); }

  bool before_ = state().get_multithreading_enabled();
};

void keep_up();

class Registry {
 public:
  Registry() {
    handles_.push_back(dispatcher_.addRegistrationListener(std::make_unique<Newcomers>()));
    for (const Route& route : routes()) {
      const c10::OperatorHandle op = dispatcher_.findSchemaOrThrow(route.name, route.overload);
      met_.insert(op.operator_name());
      add(op, c10::DispatchKey::BackendSelect, standin_for(route));
      if (!op.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd)) continue;
      add(op, c10::DispatchKey::AutogradCPU, standin_for(route));
      add(op, c10::DispatchKey::AutogradCUDA, standin_for(route));
    }
    update();
  }
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;
  ~Registry() { before_.apply(); }

  void update() {
    Libraries{false, false}.apply();
    if (!operators_are_new.exchange(false)) return;
    for (const c10::OperatorName& name : dispatcher_.getAllOpNames()) {
      const std::optional<c10::OperatorHandle> op =
          met_.contains(name) ? std::nullopt : dispatcher_.findSchema(name);
      if (!op) continue;
      met_.insert(name);
      cover(*op, plan_of(*op));
    }
  }

 private:
  void add(const c10::OperatorHandle& op, c10::DispatchKey key, c10::KernelFunction kernel) {
    handles_.push_back(dispatcher_.registerImpl(op.operator_name(), key, std::move(kernel),
                                                std::nullopt, nullptr, "samebits portable"));
  }

  void cover(const c10::OperatorHandle& op, const operators::Plan& plan) {
    using enum c10::DispatchKey;
    if (plan.treatment == operators::Plan::Treatment::untouched) return;
    if (!op.hasKernelForDispatchKey(BackendSelect))
      return add(op, BackendSelect, standin_for(plan, keep_up));
    // A factory has a kernel there already.
    if (!op.hasKernelForDispatchKey(CompositeExplicitAutograd)) return;
    for (const c10::DispatchKey device : {CPU, CUDA}) {
      if (!op.hasKernelForDispatchKey(device)) add(op, device, standin_for(plan, keep_up));
    }
  }

  c10::Dispatcher& dispatcher_ = c10::Dispatcher::singleton();
  Libraries before_;
  BackwardInPlace backward_;
  std::unordered_set<c10::OperatorName> met_;
  std::vector<c10::RegistrationHandleRAII> handles_;
};

// No destructor may end it, since threads may still run at exit.
std::mutex registry_mutex;
Registry* registry = nullptr;
int attachments = 0;

void keep_up() {
  const Libraries now;
  if (!operators_are_new.load(std::memory_order_relaxed) && !now.cudnn && !now.onednn) return;
  const std::scoped_lock lock(registry_mutex);
  if (registry != nullptr) registry->update();
}

}  // namespace

// Returns null, or why it cannot; that text lasts until this thread calls again.
extern "C" [[gnu::visibility("default")]] const char* samebits_portable_attach() {
  thread_local std::string complaint;
  try {
    const std::scoped_lock lock(registry_mutex);
    if (attachments == 0) registry = new Registry;
    ++attachments;
    return nullptr;
  } catch (const std::exception& error) {
    complaint = error.what();
    return complaint.c_str();
  }
}

extern "C" [[gnu::visibility("default")]] void samebits_portable_detach() {
  const std::scoped_lock lock(registry_mutex);
  if (attachments == 1) delete std::exchange(registry, nullptr);
  if (attachments > 0) --attachments;
}

}  // namespace samebits::binding
