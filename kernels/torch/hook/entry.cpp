// The observer of an audit: its entry points, and the hook's side of core/hook_abi.h.
#include <memory>

#include "core/error.h"
#include "core/packet.h"
#include "kernels/torch/hook/extensions.h"
#include "kernels/torch/hook/places.h"
#include "kernels/torch/hook/serving.h"
#include "kernels/torch/hook/unseen.h"
#include "kernels/torch/hook/watcher.h"

namespace samebits::hook {
namespace {

class Audit final : public Observer {
 public:
  explicit Audit(const char* folder) : audit_(samebits_hook_begin(folder, hook_services())) {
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

}  // namespace samebits::hook
