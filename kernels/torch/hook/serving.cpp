#include "kernels/torch/hook/serving.h"

#include <ATen/Parallel.h>
#include <c10/util/Exception.h>
#include <unistd.h>

#include <atomic>

#include "core/error.h"
#include "kernels/torch/hook/loaded.h"
#include "kernels/torch/hook/rerun.h"
#include "kernels/torch/hook/switches.h"

namespace samebits::hook {
namespace {

std::atomic<bool> flushing_was_requested = false;

const pid_t loading_process = getpid();

// GNU OpenMP waits for the threads that a fork has lost. A probe may be large enough to use them,
// where the program's own calls are not. LLVM's and Intel's start new ones.
bool may_hang_in_parallel() {
  static const bool is_gnus =
      loaded_function<void()>("libtorch_cpu.so", "__kmpc_fork_call") == nullptr;
  return is_gnus && getpid() != loading_process && at::get_num_threads() > 1;
}

template <class Work>
bool answer(HookReply reply, Work work) {
  using Result = decltype(work());
  std::string complaint = "an unknown error";
  try {
    auto result = std::make_unique<Result>(work());
    Packer packer;
    packer(std::string(), *result);
    reply.give(reply.context, bytes_of(packer),
               {result.release(), [](void* lent) { delete static_cast<Result*>(lent); }});
    return true;
  } catch (const c10::Error& error) {
    complaint = error.what_without_backtrace();
  } catch (const std::exception& error) {
    complaint = error.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the complaint stands
  }
  reply.give(reply.context, bytes_of(Packer()(complaint)), {});
  return false;
}

bool serve_rerun(HookBytes call, HookReply reply) {
  return answer(reply, [&] {
    if (may_hang_in_parallel()) throw Unsupported("it could hang if it were rerun in a fork");
    return run_operator(Unpacker({call.data, call.size}).call());
  });
}

bool serve_description(HookBytes device, HookReply reply) {
  return answer(reply, [&] {
    Description description = describe_device({device.data, device.size});
    if (flushing_was_requested && description.hardware["device"] == "cpu" &&
        description.switches["flush_to_zero"] == "on") {
      description.switches["set_flush_denormal"] = "on";
    }
    return description;
  });
}

}  // namespace

HookServices hook_services() { return {serve_rerun, serve_description}; }

// Whether the program itself has asked for subnormals to be flushed, as opposed to some library.
extern "C" [[gnu::visibility("default")]] void samebits_note_flushing(bool requested) {
  flushing_was_requested = requested;
}

}  // namespace samebits::hook
