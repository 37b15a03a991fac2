// The hook's entry points, and its side of core/hook_abi.h.
#include <c10/util/Exception.h>

#include <memory>

#include "core/error.h"
#include "core/packet.h"
#include "kernels/torch/hook/extensions.h"
#include "kernels/torch/hook/places.h"
#include "kernels/torch/hook/rerun.h"
#include "kernels/torch/hook/switches.h"
#include "kernels/torch/hook/unseen.h"
#include "kernels/torch/hook/watcher.h"

namespace samebits::hook {
namespace {

std::atomic<bool> flushing_was_requested = false;

HookBytes bytes_of(const Packer& packer) { return {packer.bytes().data(), packer.bytes().size()}; }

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

class Audit final : public Observer {
 public:
  explicit Audit(const char* folder)
      : audit_(samebits_hook_begin(folder, {serve_rerun, serve_description})) {
    if (audit_ == nullptr) throw Error(std::string("it cannot keep a journal in ") + folder);
  }
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;
  ~Audit() override { samebits_hook_end(audit_); }

  std::uint32_t meet(const Operator& op, Handling& handling) override {
    return samebits_hook_meet(audit_, bytes_of(Packer()(op)), &handling);
  }
  bool admit(std::uint32_t op, std::uint64_t signature, std::uint64_t elements) override {
    return samebits_hook_admit(audit_, op, signature, elements);
  }
  void judge(std::uint64_t signature, const OperatorCall& call, const Results& results,
             const Place& place) override {
    samebits_hook_judge(audit_, signature, bytes_of(Packer()(call, results, place)));
  }
  void unseen(const char* kind, const std::string& name) override {
    samebits_hook_unseen(audit_, kind, name.c_str());
  }

  Place place() override { return places_.place(); }
  void made_nodes(std::uint64_t first, std::uint64_t end) override {
    places_.made_nodes(first, end);
  }
  void range_begins(std::string_view name) override { places_.range_begins(name); }
  void range_ends(std::string_view name) override { places_.range_ends(name); }

 private:
  void* audit_;
  Places places_;
};

// No destructor may end it: not in a fork, and not while threads still run at exit.
std::mutex entry_mutex;
Audit* current = nullptr;

}  // namespace

// Returns null, or why it cannot; that text lasts until this thread calls again.
extern "C" [[gnu::visibility("default")]] const char* samebits_watch(const char* folder) {
  thread_local std::string complaint;
  try {
    if (is_unwatched_fork()) throw Error("this process is a fork of one that is being audited");
    const std::scoped_lock lock(entry_mutex);
    if (current != nullptr) throw Error("this process is being audited already");
    auto audit = std::make_unique<Audit>(folder);
    start_watching(*audit);
    current = audit.release();
    return nullptr;
  } catch (const std::exception& error) {
    complaint = error.what();
    return complaint.c_str();
  }
}

extern "C" [[gnu::visibility("default")]] void samebits_unwatch() {
  if (is_unwatched_fork()) return;
  const std::scoped_lock lock(entry_mutex);
  if (current == nullptr) return;
  stop_watching();
  const std::unique_ptr<Audit> audit(std::exchange(current, nullptr));
  const std::string custom(unseen::kCustom);
  for (const std::string& name : loaded_extensions()) audit->unseen(custom.c_str(), name);
}

// Whether the program itself has asked for subnormals to be flushed, as opposed to some library.
extern "C" [[gnu::visibility("default")]] void samebits_note_flushing(bool requested) {
  flushing_was_requested = requested;
}

}  // namespace samebits::hook
