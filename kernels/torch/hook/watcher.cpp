#include "kernels/torch/hook/watcher.h"

#include <ATen/Parallel.h>
#include <ATen/record_function.h>

#include <mutex>
#include <unordered_map>

#include "core/error.h"
#include "kernels/torch/hook/values.h"

namespace samebits::hook {
namespace {

using Inputs = c10::ArrayRef<const c10::IValue>;

struct Known {
  c10::OperatorHandle handle;
  Operator op;
  Handling handling = Handling::ignore;
  std::uint32_t number = 0;
};

struct Watch {
  Observer* observer = nullptr;
  at::CallbackHandle callback = 0;
  std::mutex mutex;
  std::unordered_map<c10::OperatorName, Known> known;
};

Watch& watch() {
  static auto* const only = new Watch;  // threads may outlive static destructors
  return *only;
}

// Above zero within an operator whose own calls are not watched.
thread_local int depth = 0;

struct Frame final : at::ObserverContext {
  const Known* known = nullptr;  // if it is to be judged
  bool closed = false;
  int exceptions = std::uncaught_exceptions();
  std::uint64_t signature = 0;
  std::vector<c10::IValue> inputs;
  OperatorCall call;
};

struct Unwatched {
  Unwatched() { ++depth; }
  Unwatched(const Unwatched&) = delete;
  Unwatched& operator=(const Unwatched&) = delete;
  ~Unwatched() { --depth; }
};

const Known* known_operator(const at::RecordFunction& function) {
  const std::optional<c10::OperatorName> name = function.operator_name();
  if (!name) return nullptr;
  const std::scoped_lock lock(watch().mutex);
  if (const auto found = watch().known.find(*name); found != watch().known.end()) {
    return &found->second;
  }
  const std::optional<c10::OperatorHandle> handle = c10::Dispatcher::singleton().findSchema(*name);
  if (!handle) return nullptr;
  Known known{*handle, operator_of(*handle)};
  known.number = watch().observer->meet(known.op, known.handling);
  return &watch().known.emplace(*name, std::move(known)).first->second;
}

struct Outline {
  std::uint64_t signature = 0;
  std::uint64_t elements = 0;
  bool plain = true;
  c10::DispatchKeySet keys;

  void mix(std::int64_t number) {
    signature = (signature ^ static_cast<std::uint64_t>(number)) * 0x9e3779b97f4a7c15;
    signature ^= signature >> 29;
  }

  void add(const c10::IValue& value) {
    if (value.isList()) {
      for (const c10::IValue& item : value.toListRef()) add(item);
    } else if (value.isInt()) {
      mix(value.toInt());
    } else if (value.isBool()) {
      mix(value.toBool() ? 1 : 2);
    } else if (value.isTensor() && value.toTensor().defined()) {
      add_tensor(value.toTensor());
    }
    mix(3);
  }

  void add_tensor(const at::Tensor& tensor) {
    plain = plain && is_plain(tensor);
    if (!plain) return;
    keys = keys | tensor.key_set();
    mix(static_cast<std::int64_t>(tensor.scalar_type()));
    for (const std::int64_t extent : tensor.sizes()) mix(extent);
    for (const std::int64_t stride : tensor.strides()) mix(stride);
    elements += static_cast<std::uint64_t>(tensor.numel());
  }
};

// Autocast then casts the arguments and calls the operator again.
bool is_for_autocast(const Known& known, c10::DispatchKeySet keys) {
  for (const auto key : {c10::DispatchKey::AutocastCPU, c10::DispatchKey::AutocastCUDA}) {
    if (keys.has(key) && !c10::impl::tls_is_dispatch_key_excluded(key) &&
        known.handle.hasKernelForDispatchKey(key)) {
      return true;
    }
  }
  return false;
}

Arguments arguments_of(const c10::FunctionSchema& schema, Inputs inputs) {
  bool writes = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) writes = writes || is_changed(schema, i);
  Arguments arguments;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const c10::Argument& argument = schema.arguments()[i];
    arguments.push_back({argument.name(), value_of(inputs[i], argument, writes)});
  }
  return arguments;
}

std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& function) {
  if (depth > 0 || at::in_parallel_region()) return nullptr;
  const Known* known = known_operator(function);
  if (known == nullptr || known->handling == Handling::look_inside) return nullptr;
  auto frame = std::make_unique<Frame>();
  if (known->handling != Handling::ignore) {
    const Unwatched unwatched;
    Outline outline{.signature = known->number};
    for (const c10::IValue& input : function.inputs()) outline.add(input);
    if (!outline.plain || is_for_autocast(*known, outline.keys)) return nullptr;
    if (watch().observer->admit(known->number, outline.signature, outline.elements)) {
      try {
        frame->call = {known->op, arguments_of(known->handle.schema(), function.inputs())};
        frame->inputs.assign(function.inputs().begin(), function.inputs().end());
        frame->signature = outline.signature;
        frame->known = known;
      } catch (const Unsupported& error) {
        watch().observer->unseen(error.what(), known->op.name);
      }
    }
  }
  frame->closed = known->handling != Handling::judge_and_look;
  if (frame->closed) ++depth;
  return frame;
}

void on_end(const at::RecordFunction& function, at::ObserverContext* context) {
  if (context == nullptr) return;
  const Frame& frame = *static_cast<Frame*>(context);
  if (frame.closed) --depth;
  if (frame.known == nullptr || std::uncaught_exceptions() > frame.exceptions) return;
  const Unwatched unwatched;
  try {
    const Results results =
        results_of(frame.known->handle.schema(), frame.inputs, function.outputs());
    watch().observer->judge(frame.signature, frame.call, results, {});
  } catch (const Unsupported& error) {
    watch().observer->unseen(error.what(), frame.known->op.name);
  }
}

}  // namespace

void start_watching(Observer& observer) {
  watch().observer = &observer;
  watch().known.clear();
  watch().callback = at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                                               .needsInputs(true)
                                               .needsOutputs(true)
                                               .scopes({at::RecordScope::FUNCTION}));
}

void stop_watching() { at::removeCallback(watch().callback); }

}  // namespace samebits::hook
