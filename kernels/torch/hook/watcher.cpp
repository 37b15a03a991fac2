#include "kernels/torch/hook/watcher.h"

#include <ATen/SequenceNumber.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <pthread.h>
#include <sys/mman.h>

#include <cfenv>
#include <thread>

#include "kernels/torch/hook/borrowed.h"
#include "kernels/torch/hook/rerun.h"
#include "kernels/torch/hook/watch.h"

namespace samebits::hook {
namespace {

using Key = c10::DispatchKey;
using Context = std::unique_ptr<at::ObserverContext>;

// How the names of their ranges begin, and what they are.
constexpr std::array<std::pair<std::string_view, const char*>, 6> kCompiledRanges{{
    {"TorchDynamo Cache Lookup", "torch.compile"},
    {"Torch-Compiled Region", "torch.compile"},
    {"CompiledFunction", "torch.compile"},
    {"fused_", "fused TorchScript"},
    {"FusionGroup", "fused TorchScript"},
    {"LlgaPartition", "fused TorchScript"},
}};

std::atomic<Watch*> current_watch = nullptr;

// A fork has lost the other threads and may hold their locks, so it only counts itself, in memory
// that it shares with its parent.
bool in_fork = false;
bool fork_is_counted = false;
std::atomic<int>* working_forks = nullptr;

struct ThreadState {
  const void* closer = nullptr;     // the call whose own calls are not watched
  bool closer_may_cast = false;     // autocast is on within it
  const void* reopened = nullptr;   // a closer within which autocast did act
  const void* outermost = nullptr;  // of the calls that may make autograd nodes
  const void* programs = nullptr;   // the outermost operator of all, if a follower wants to know
  Beginning within;                 // what it is told of that
};
thread_local ThreadState this_thread;

// A call that is admitted or followed.
struct Pending final : at::ObserverContext {
  Watch* watch = nullptr;
  const Known* known = nullptr;
  std::unique_ptr<Followed> followed;
  bool admitted = false;
  std::uint64_t signature = 0;
  int exceptions = std::uncaught_exceptions();
  std::vector<c10::IValue> inputs;
  OperatorCall call;
};

// A boxed call shows its whole stack, which TorchScript's interpreter keeps other values on.
template <class Stack>
Inputs last_of(const Stack& stack, std::size_t count) {
  if (stack.size() < count) throw Unsupported(std::string(unseen::kUncopied));
  return Inputs(stack.data(), stack.size()).slice(stack.size() - count);
}

Inputs inputs_of(const Known& known, const at::RecordFunction& function) {
  return last_of(function.inputs(), known.handle.schema().arguments().size());
}

bool is_autocast_on(c10::DispatchKeySet keys) {
  keys = keys - c10::impl::tls_local_dispatch_key_set().excluded_;
  return keys.has(Key::AutocastCPU) || keys.has(Key::AutocastCUDA);
}

// Autocast then casts the arguments and calls the operator again.
bool is_for_autocast(const Known& known, c10::DispatchKeySet keys) {
  keys = keys - c10::impl::tls_local_dispatch_key_set().excluded_;
  return std::ranges::any_of(std::array{Key::AutocastCPU, Key::AutocastCUDA}, [&](Key key) {
    return keys.has(key) && known.handle.hasKernelForDispatchKey(key);
  });
}

// A dispatch mode or a transform of torch.func may do anything in the operator's place. What it
// does arrives here in the end, with the mode off and the tensors unwrapped.
bool is_intercepted() {
  constexpr c10::DispatchKeySet kInterceptors({Key::Python, Key::PreDispatch, Key::Functionalize,
                                               Key::FuncTorchDynamicLayerFrontMode,
                                               Key::FuncTorchDynamicLayerBackMode});
  const c10::impl::LocalDispatchKeySet local = c10::impl::tls_local_dispatch_key_set();
  return (local.included_ - local.excluded_).has_any(kInterceptors);
}

bool is_faking() {
  return c10::impl::TorchDispatchModeTLS::get_mode(c10::impl::TorchDispatchModeKey::FAKE)
      .has_value();
}

void count_forks(Watch& watch) {
  if (working_forks == nullptr) return;
  for (int left = working_forks->exchange(0); left > 0; --left) {
    watch.note(unseen::kProcesses, "a fork, such as a DataLoader's worker");
  }
}

void begin_range(Watch& watch, std::string_view name) {
  for (const auto& [start, what] : kCompiledRanges) {
    if (name.starts_with(start)) watch.note(unseen::kCompiled, what);
  }
  watch.observer.range_begins(name);
}

void begin_function_range(Watch& watch, const at::RecordFunction& function) {
  begin_range(watch, function.name());
  if (watch.follower == nullptr || function.seqNr() < 0 || is_intercepted()) return;
  watch.follower->function_begins(function.inputs());
  if (this_thread.programs == nullptr) watch.follower->rests();
}

// Whether a composite has a kernel of its own for these tensors, as `linear` has for nested ones.
bool has_own_kernel(const Known& known, c10::DispatchKeySet keys) {
  Key backend = c10::highestPriorityBackendTypeId(keys);
  if (keys.has(Key::MkldnnCPU)) backend = Key::MkldnnCPU;
  if (keys.has(Key::NestedTensor)) {
    backend = c10::toRuntimePerBackendFunctionalityKey(Key::NestedTensor, keys.highestBackendKey());
  }
  return backend != Key::CPU && backend != Key::Undefined &&
         known.handle.hasKernelForDispatchKey(backend);
}

struct Decision {
  bool close = false;
  bool may_cast = false;
  std::unique_ptr<Pending> pending;

  Pending& pend(Watch& watch, const Known& known) {
    if (pending == nullptr) pending = std::make_unique<Pending>();
    pending->watch = &watch;
    pending->known = &known;
    return *pending;
  }
};

void follow(Watch& watch, const Known& known, Inputs inputs, calls::Sight sight,
            std::optional<at::Device> cuda, Decision& decision) {
  if (watch.follower == nullptr) return;
  Beginning call = this_thread.within;
  call.op = known.number;
  call.inputs = inputs;
  call.sight = sight;
  call.cuda = cuda;
  decision.pend(watch, known).followed = watch.follower->begins(call);
}

void note_programs_call(const at::RecordFunction& function, const Known& known) {
  this_thread.programs = &function;
  Beginning& call = this_thread.within = {.within = known.number};
  for (const c10::IValue& input : inputs_of(known, function)) {
    if (!input.isTensor() || !input.toTensor().defined()) continue;
    const at::Tensor& tensor = input.toTensor();
    if (!is_plain(tensor) || tensor.requires_grad() || tensor.dim() == 0) continue;
    call.lead = tensor.storage().unsafeGetStorageImpl();
    call.lead_extent = tensor.size(0);
    return;
  }
}

// Libraries also register plain questions, such as torchvision's for its CUDA version.
bool may_compute(const c10::FunctionSchema& schema, const Outline& outline) {
  return !outline.keys.empty() || std::ranges::any_of(schema.returns(), [](const auto& returned) {
    return returned.type()->str().find("Tensor") != std::string::npos;
  });
}

void admit(Watch& watch, const Known& known, Inputs inputs, const Outline& outline,
           Decision& decision) {
  Followed* const followed = decision.pending ? decision.pending->followed.get() : nullptr;
  if (followed != nullptr
          ? !followed->admit(outline.signature, outline.elements)
          : !watch.observer.admit(known.number, outline.signature, outline.elements)) {
    return;
  }
  Pending& pending = decision.pend(watch, known);
  pending.signature = outline.signature;
  pending.inputs = inputs.vec();
  pending.call = {known.op, arguments_of(known.handle.schema(), inputs)};
  pending.admitted = true;
}

void decide(Watch& watch, const Known& known, Inputs inputs, Decision& decision) {
  const bool judged = known.handling != Handling::look_inside;
  if (!judged && !known.custom && !has_own_kernel(known, keys_of(inputs))) return;
  const Outline outline(known.number, inputs, known.scalars, watch.follower == nullptr);
  decision.close = !outline.has_values;
  if (!outline.has_values || outline.obstacle == unseen::kTransformed) return;
  if (!outline.obstacle.empty()) {
    if (is_faking()) return;
    watch.note(outline.obstacle, known.op.name);
    return follow(watch, known, inputs, calls::Sight::opaque, outline.cuda, decision);
  }
  if (is_intercepted() || is_for_autocast(known, outline.keys)) return;
  if (!judged && known.custom && may_compute(known.handle.schema(), outline)) {
    watch.note(unseen::kCustom, known.op.name);
    follow(watch, known, inputs, calls::Sight::opaque, outline.cuda, decision);
  }
  if (!judged) return;
  decision.may_cast = is_autocast_on(outline.keys);
  if (decision.may_cast && known.op.composite) return;  // its parts may be cast
  decision.close = known.handling == Handling::judge;
  if (outline.has_tangent) watch.note(unseen::kTangents, known.op.name);
  if (outline.cuda && is_captured(*outline.cuda)) {
    return watch.note(unseen::kCompiled, "a CUDA graph");
  }
  if (!known.op.composite) {
    follow(watch, known, inputs, decision.close ? calls::Sight::whole : calls::Sight::open,
           outline.cuda, decision);
  }
  admit(watch, known, inputs, outline, decision);
}

// A kernel that calls `mm` under autocast gets 16-bit arithmetic that its own arguments do not
// show. It is then judged by its parts, as a composite is.
bool reopens(Watch& watch, const at::RecordFunction& function) {
  bool cast = false;
  visit(watch, function.name(), [&] {
    const Known* known = watch.known_operator(function);
    cast = known != nullptr && is_for_autocast(*known, keys_of(inputs_of(*known, function)));
  });
  return cast;
}

Context on_start(const at::RecordFunction& function) {
  ThreadState& state = this_thread;
  if (state.closer != nullptr && !state.closer_may_cast) return nullptr;
  if (in_fork) {
    if (!std::exchange(fork_is_counted, true) && working_forks != nullptr) ++*working_forks;
    return nullptr;
  }
  if (at::in_parallel_region()) return nullptr;  // a kernel's own threads
  Watch& watch = *current_watch;
  if (state.closer != nullptr) {
    if (reopens(watch, function)) state.reopened = std::exchange(state.closer, nullptr);
    return nullptr;
  }
  if (state.outermost == nullptr && function.seqNr() >= 0) state.outermost = &function;
  Decision decision;
  visit(watch, function.name(), [&] {
    const Known* known = watch.known_operator(function);
    if (known == nullptr) return begin_function_range(watch, function);
    if (known->op.random) note_draw();
    decision.close = known->handling == Handling::ignore;
    if (watch.follower != nullptr && state.programs == nullptr)
      note_programs_call(function, *known);
    if (decision.close) {
      if (!known->followed_when_idle || is_intercepted()) return;
      return follow(watch, *known, inputs_of(*known, function), calls::Sight::idle, {}, decision);
    }
    const Inputs inputs = inputs_of(*known, function);
    if (known->on_cuda != nullptr && keys_of(inputs).has(Key::CUDA)) known = known->on_cuda;
    decide(watch, *known, inputs, decision);
  });
  if (decision.close) {
    state.closer = &function;
    state.closer_may_cast = decision.may_cast;
  }
  return std::move(decision.pending);
}

void finish_following(Pending& pending, const at::RecordFunction& function) {
  visit(*pending.watch, function.name(), [&] {
    const std::size_t count = pending.known->handle.schema().returns().size();
    pending.followed->ends({}, last_of(function.outputs(), count));
    pending.followed.reset();
  });
}

void finish(const Pending& pending, const at::RecordFunction& function) {
  Watch& watch = *pending.watch;
  std::fenv_t programs;  // with its sticky flags, which reruns may raise
  std::fegetenv(&programs);
  visit(watch, function.name(), [&] {
    const c10::FunctionSchema& schema = pending.known->handle.schema();
    const Results results = results_of(schema, pending.inputs,
                                       last_of(function.outputs(), schema.returns().size()).vec());
    watch.observer.judge(pending.signature, pending.call, results, watch.observer.place());
    count_forks(watch);
  });
  std::fesetenv(&programs);
}

void on_end(const at::RecordFunction& function, at::ObserverContext* context) {
  ThreadState& state = this_thread;
  if (state.closer == &function) state.closer = nullptr;
  const bool reopened = state.reopened == &function;
  if (reopened) state.reopened = nullptr;
  const bool outermost = state.outermost == &function;
  if (outermost) state.outermost = nullptr;
  if (in_fork) return;
  const auto first = static_cast<std::uint64_t>(function.seqNr());
  if (const std::uint64_t end = outermost ? at::sequence_number::peek() : first; end > first) {
    Watch& watch = *current_watch;
    visit(watch, function.name(), [&] { watch.observer.made_nodes(first, end); });
  }
  auto* const pending = static_cast<Pending*>(context);
  if (pending != nullptr && std::uncaught_exceptions() == pending->exceptions) {
    if (pending->followed != nullptr) finish_following(*pending, function);
    if (pending->admitted && !reopened) finish(*pending, function);
  }
  if (state.programs == &function) {
    state.programs = nullptr;
    state.within = {};
    Watch& watch = *current_watch;
    visit(watch, function.name(), [&] { watch.follower->rests(); });
  }
}

// A node that adds up a leaf's gradient has no number.
Context on_node_start(const at::RecordFunction& function) {
  if (function.seqNr() >= 0) current_watch.load()->follower->node_runs(function.seqNr());
  return nullptr;
}

Context on_range_start(const at::RecordFunction& function) {
  Watch& watch = *current_watch;
  if (!in_fork) visit(watch, function.name(), [&] { begin_range(watch, function.name()); });
  return nullptr;
}

void on_range_end(const at::RecordFunction& function, at::ObserverContext* /*context*/) {
  Watch& watch = *current_watch;
  if (!in_fork) visit(watch, function.name(), [&] { watch.observer.range_ends(function.name()); });
}

void prepare_for_forks() {
  void* const page = mmap(nullptr, sizeof *working_forks, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  working_forks = new (page) std::atomic<int>(0);
  pthread_atfork(nullptr, nullptr, [] {
    const Watch* watch = current_watch;
    in_fork = watch != nullptr && watch->active && watch->follower == nullptr;
    fork_is_counted = false;
  });
}

}  // namespace

// A copy to the host would break the capture of a CUDA graph. This has never run on a GPU.
bool is_captured(at::Device device) {
  void* const stream = current_stream(device.index()).value_or(nullptr);
  if (stream == nullptr) return false;  // the default one cannot be captured
  static auto* const status_of =
      loaded_function<int(void*, int*)>("libcuda.so.1", "cuStreamIsCapturing");
  int status = 0;
  return status_of != nullptr && status_of(stream, &status) == 0 && status != 0;
}

Watch* plain_watch() {
  const bool plain = !in_fork && this_thread.closer == nullptr && !is_intercepted();
  return plain ? current_watch.load() : nullptr;
}

Unwatched::Unwatched()
    : closer_(std::exchange(this_thread.closer, this)),
      closer_may_cast_(std::exchange(this_thread.closer_may_cast, false)) {}

Unwatched::~Unwatched() {
  this_thread.closer = closer_;
  this_thread.closer_may_cast = closer_may_cast_;
}

void start_watching(Observer& observer) {
  if (working_forks == nullptr) prepare_for_forks();
  auto* const watch = new Watch(observer);
  current_watch = watch;
  watch->callbacks = {at::addGlobalCallback(at::RecordFunctionCallback(on_start, on_end)
                                                .needsInputs(true)
                                                .needsOutputs(true)
                                                .scopes({at::RecordScope::FUNCTION})),
                      at::addGlobalCallback(at::RecordFunctionCallback(on_range_start, on_range_end)
                                                .scopes({at::RecordScope::USER_SCOPE}))};
  if (watch->follower == nullptr) return;
  watch->callbacks.push_back(at::addGlobalCallback(
      at::RecordFunctionCallback(on_node_start).scopes({at::RecordScope::BACKWARD_FUNCTION})));
}

void stop_watching() {
  Watch* const watch = current_watch;
  if (in_fork || watch == nullptr || !watch->active.exchange(false)) return;
  for (const at::CallbackHandle callback : watch->callbacks) at::removeCallback(callback);
  while (watch->visitors > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  count_forks(*watch);
}

bool is_unwatched_fork() { return in_fork; }

}  // namespace samebits::hook
