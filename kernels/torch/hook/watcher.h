// Watches every operator that this process calls, through RecordFunction, which changes no result.
#pragma once

#include "core/hook_abi.h"
#include "core/operator_call.h"

namespace samebits::hook {

class Follower;

// Any thread may call it. What it calls in PyTorch is not watched.
class Observer {
 public:
  virtual ~Observer() = default;

  // These are as in core/hook_abi.h.
  virtual std::uint32_t meet(const Operator& op, Handling& handling) = 0;
  virtual bool admit(std::uint32_t op, std::uint64_t signature, std::uint64_t elements) = 0;
  // Tensors that the call did not write to are shared with the program, which may change them
  // later.
  virtual void judge(std::uint64_t signature, const OperatorCall& call, const Results& results,
                     const Place& place) = 0;
  virtual void unseen(const char* kind, const std::string& name) = 0;

  // Null for one that needs to see only the calls that it judges.
  virtual Follower* follower() { return nullptr; }

  // Of the call that is about to be judged on this thread.
  virtual Place place() { return {}; }
  // The call that has just ended made the autograd nodes from `first` to before `end`.
  virtual void made_nodes(std::uint64_t /*first*/, std::uint64_t /*end*/) {}
  // A range that PyTorch or the program names, such as "Optimizer.step#SGD.step".
  virtual void range_begins(std::string_view /*name*/) {}
  // Only for the ranges of torch.profiler.record_function.
  virtual void range_ends(std::string_view /*name*/) {}
};

// While it lives, what this thread calls is not watched.
class Unwatched {
 public:
  Unwatched();
  Unwatched(const Unwatched&) = delete;
  Unwatched& operator=(const Unwatched&) = delete;
  ~Unwatched();

 private:
  const void* closer_;
  bool closer_may_cast_;
};

// One observer at a time. A forked process calls it only if it has a follower.
void start_watching(Observer& observer);
// Waits until no thread is in the observer, so the caller must not hold Python's lock.
void stop_watching();
// Whether this process is a fork of one that was watching.
bool is_unwatched_fork();

}  // namespace samebits::hook
