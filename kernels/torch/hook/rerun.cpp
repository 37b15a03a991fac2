#include "kernels/torch/hook/rerun.h"

#include <ATen/Context.h>
#include <ATen/record_function.h>
#include <pthread.h>

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "core/error.h"
#include "kernels/torch/hook/values.h"

namespace samebits::hook {
namespace {

std::mutex drawers_mutex;
std::thread::id last_drawer;
bool several_drawers = false;

at::Device device_of(const std::vector<c10::IValue>& arguments) {
  for (const c10::IValue& argument : arguments) {
    if (argument.isDevice()) return argument.toDevice();
  }
  for (const c10::IValue& argument : arguments) {
    if (argument.isTensor() && argument.toTensor().is_cuda()) return argument.toTensor().device();
  }
  return at::kCPU;
}

// The same from run to run, and far from the seeds that people choose.
std::uint64_t next_seed() {
  static std::atomic<std::uint64_t> seed = 0x9e3779b9;
  return seed++;
}

at::Generator private_generator(at::Device device) {
  at::Generator programs = at::globalContext().defaultGenerator(device);
  const std::scoped_lock lock(programs.mutex());
  at::Generator generator = programs.clone();
  generator.set_current_seed(next_seed());
  return generator;
}

// While it lives, the device's default generator gives another stream.
class BorrowedGenerator {
 public:
  explicit BorrowedGenerator(at::Device device)
      : generator_(at::globalContext().defaultGenerator(device)) {
    const std::scoped_lock lock(generator_.mutex());
    state_ = generator_.get_state();
    generator_.set_current_seed(next_seed());
  }
  BorrowedGenerator(const BorrowedGenerator&) = delete;
  BorrowedGenerator& operator=(const BorrowedGenerator&) = delete;
  ~BorrowedGenerator() {
    const std::scoped_lock lock(generator_.mutex());
    generator_.set_state(state_);
  }

 private:
  at::Generator generator_;
  at::Tensor state_;
};

struct Silence final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

// Attention is tagged as random for its dropout alone.
bool draws(const c10::OperatorHandle& handle, const std::vector<c10::IValue>& arguments) {
  const std::optional<int> dropout = handle.schema().argumentIndexWithName("dropout_p");
  return handle.hasTag(at::Tag::nondeterministic_seeded) &&
         (!dropout || arguments[*dropout].toScalar().toDouble() != 0);
}

void call_on_default_generators(const c10::OperatorHandle& handle, torch::jit::Stack& stack) {
  const std::scoped_lock lock(drawers_mutex);
  if (several_drawers ||
      (last_drawer != std::thread::id() && last_drawer != std::this_thread::get_id())) {
    throw Unsupported("it would draw from a generator that another thread uses");
  }
  std::list<BorrowedGenerator> borrowed;
  borrowed.emplace_back(at::kCPU);
  if (const at::Device device = device_of(stack); !device.is_cpu()) borrowed.emplace_back(device);
  handle.callBoxed(stack);
}

}  // namespace

Results run_operator(const OperatorCall& call) {
  const c10::impl::ForceDispatchKeyGuard keys = plain_dispatch();
  const at::DisableRecordFunctionGuard unrecorded;
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard warnings(&silence);
  const c10::OperatorHandle handle = c10::Dispatcher::singleton().findSchemaOrThrow(
      call.op.name.c_str(), call.op.overload.c_str());
  const c10::FunctionSchema& schema = handle.schema();
  std::vector<c10::IValue> arguments;
  for (const c10::Argument& argument : schema.arguments()) {
    const Value* value = find_value(call.arguments, argument.name());
    arguments.push_back(value != nullptr ? ivalue_of(*value, argument)
                                         : argument.default_value().value_or(c10::IValue()));
  }
  const std::optional<int> generator = schema.argumentIndexWithName("generator");
  if (generator) arguments[*generator] = private_generator(device_of(arguments));
  torch::jit::Stack stack = arguments;
  if (!generator && draws(handle, arguments)) {
    call_on_default_generators(handle, stack);
  } else {
    handle.callBoxed(stack);
  }
  return results_of(schema, arguments, stack);
}

void note_draw() {
  // A fork has one thread, and may have lost the one that held the mutex.
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
    new (&drawers_mutex) std::mutex;
    last_drawer = {};
    several_drawers = false;
  });
  const std::scoped_lock lock(drawers_mutex);
  const std::thread::id before = std::exchange(last_drawer, std::this_thread::get_id());
  several_drawers = several_drawers || (before != std::thread::id() && before != last_drawer);
}

}  // namespace samebits::hook
