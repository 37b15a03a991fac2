// What the threads share from start_watching to stop_watching.
#pragma once

#include <ATen/record_function.h>

#include <array>
#include <atomic>
#include <deque>
#include <unordered_map>

#include "core/error.h"
#include "kernels/torch/hook/following.h"
#include "kernels/torch/hook/fork_safe.h"
#include "kernels/torch/hook/outline.h"
#include "kernels/torch/hook/watcher.h"

namespace samebits::hook {

// An operator that the observer has met.
struct Known {
  c10::OperatorHandle handle;
  Operator op;
  const char* schema_name;  // its address tells overloads apart
  std::uint64_t scalars;
  bool custom;
  Handling handling = Handling::ignore;
  std::uint32_t number = 0;
  bool followed_when_idle = false;
  const Known* on_cuda = nullptr;  // if it is composite elsewhere, but has a kernel there
};

// Never freed, since other threads may be in the middle of a call when it ends.
struct Watch {
  explicit Watch(Observer& observer) : observer(observer), follower(observer.follower()) {}

  // Null if the range is no operator's.
  const Known* known_operator(const at::RecordFunction& function) {
    const char* const name = function.name();
    auto& slot = recent_[(reinterpret_cast<std::uintptr_t>(name) * 0x9e3779b97f4a7c15) >> 52];
    const Known* known = slot.load(std::memory_order_acquire);
    if (known != nullptr && known->schema_name == name) return known;
    known = find(function);
    // A custom operator can be removed, and another name take its address.
    if (known != nullptr && !known->custom) slot.store(known, std::memory_order_release);
    return known;
  }

  void note(std::string_view kind, const std::string& name) {
    observer.unseen(std::string(kind).c_str(), name);
  }

  Observer& observer;
  Follower* follower;
  std::vector<at::CallbackHandle> callbacks;
  std::atomic<bool> active = true;
  std::atomic<int> visitors = 0;

 private:
  const Known* find(const at::RecordFunction& function) {
    const std::optional<c10::OperatorName> name = function.operator_name();
    if (!name) return nullptr;
    const std::optional<c10::OperatorHandle> handle =
        c10::Dispatcher::singleton().findSchema(*name);
    if (!handle) return nullptr;
    const std::scoped_lock lock(table_mutex());
    const Known*& entry = by_name_[*name];
    if (entry != nullptr && entry->handle == *handle) return entry;
    Known& known = meet(*handle, operator_of(*handle));
    if (known.op.composite && handle->hasKernelForDispatchKey(c10::DispatchKey::CUDA)) {
      Operator whole = known.op;
      whole.composite = false;
      known.on_cuda = &meet(*handle, std::move(whole));
    }
    return entry = &known;
  }

  Known& meet(const c10::OperatorHandle& handle, Operator op) {
    const bool custom = !op.name.starts_with("aten::");
    Known known{handle, std::move(op), handle.schema().name().c_str(), scalars_of(handle.schema()),
                custom};
    known.number = observer.meet(known.op, known.handling);
    if (follower != nullptr) {
      known.followed_when_idle =
          follower->name_slots(known.number, known.op, slots_of(handle.schema()));
    }
    return all_.emplace_back(std::move(known));
  }

  std::array<std::atomic<const Known*>, 4096> recent_{};
  std::unordered_map<c10::OperatorName, const Known*> by_name_;
  std::deque<Known> all_;
};

// Null unless this thread's calls are watched, and reach their kernels as they are.
Watch* plain_watch();
// Whether a CUDA graph is being captured there.
bool is_captured(at::Device device);

// Does the work unless the watch has ended, and holds its end off meanwhile. What the work throws
// would reach the program's log or end the process, so it is counted as unseen instead.
template <class Work>
void visit(Watch& watch, const char* name, Work work) noexcept {
  ++watch.visitors;
  if (watch.active) {
    const Unwatched unwatched;
    try {
      work();
    } catch (const Unsupported& kind) {
      watch.note(kind.what(), name);
    } catch (const std::exception& error) {
      const std::string what = error.what();
      watch.note(unseen::kUncopied, name + (": " + what.substr(0, what.find('\n'))));
    }
  }
  --watch.visitors;
}

}  // namespace samebits::hook
