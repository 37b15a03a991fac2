// Watches every operator that this process calls, through RecordFunction, which changes no result.
#pragma once

#include "core/hook_abi.h"
#include "core/operator_call.h"

namespace samebits::hook {

// The methods are those of core/hook_abi.h. What they call in PyTorch is not watched.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual std::uint32_t meet(const Operator& op, Handling& handling) = 0;
  virtual bool admit(std::uint32_t op, std::uint64_t signature, std::uint64_t elements) = 0;
  // Tensors that the call did not write to are shared with the program, which may change them
  // later.
  virtual void judge(std::uint64_t signature, const OperatorCall& call, const Results& results,
                     const Place& place) = 0;
  virtual void unseen(const char* kind, const std::string& name) = 0;
};

// One observer at a time.
void start_watching(Observer& observer);
void stop_watching();

}  // namespace samebits::hook
