// The hook's entry points, and its side of core/hook_abi.h.
#include <c10/util/Exception.h>

#include <memory>

#include "core/packet.h"
#include "kernels/torch/hook/rerun.h"
#include "kernels/torch/hook/watcher.h"

namespace samebits::hook {
namespace {

HookBytes bytes_of(const Packer& packer) { return {packer.bytes().data(), packer.bytes().size()}; }

template <class Work>
bool answer(HookReply reply, Work work) {
  std::string complaint;
  try {
    const auto result = work();
    reply.give(reply.context, bytes_of(Packer()(std::string(), result)));
    return true;
  } catch (const c10::Error& error) {
    complaint = error.what_without_backtrace();
  } catch (const std::exception& error) {
    complaint = error.what();
  }
  reply.give(reply.context, bytes_of(Packer()(complaint)));
  return false;
}

bool serve_rerun(HookBytes call, HookReply reply) {
  return answer(reply, [&] { return run_operator(Unpacker({call.data, call.size}).call()); });
}

bool serve_description(HookBytes /*device*/, HookReply reply) {
  return answer(reply, [] { return Description(); });
}

class Audit final : public Observer {
 public:
  explicit Audit(const char* folder)
      : audit_(samebits_hook_begin(folder, {serve_rerun, serve_description})) {}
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

 private:
  void* audit_;
};

std::unique_ptr<Audit> current;

}  // namespace

extern "C" [[gnu::visibility("default")]] void samebits_watch(const char* folder) {
  current = std::make_unique<Audit>(folder);
  start_watching(*current);
}

extern "C" [[gnu::visibility("default")]] void samebits_unwatch() {
  stop_watching();
  current.reset();
}

}  // namespace samebits::hook
