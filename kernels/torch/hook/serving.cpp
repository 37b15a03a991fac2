#include "kernels/torch/hook/serving.h"

#include <c10/util/Exception.h>

#include <atomic>

#include "kernels/torch/hook/rerun.h"
#include "kernels/torch/hook/switches.h"

namespace samebits::hook {
namespace {

std::atomic<bool> flushing_was_requested = false;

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
  return answer(reply, [&] { return run_operator(Unpacker({call.data, call.size}).call()); });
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
