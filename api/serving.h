// The engine runs in the default floating-point environment, and the hook's services in the
// program's.
#pragma once

#include "core/environment.h"
#include "core/hook_abi.h"

namespace samebits {

// While it lives, this thread has the default environment.
class Serving {
 public:
  Serving() { current = &environment_; }
  Serving(const Serving&) = delete;
  Serving& operator=(const Serving&) = delete;
  ~Serving() { current = nullptr; }

  // Whether what this thread does in PyTorch is the engine's rerun, and not the program's call.
  static bool is_rerunning() { return current != nullptr; }

  // Services that leave it for as long as they run. A process has one hook.
  static HookServices as_program(HookServices services) {
    hooks = services;
    return {serve<&HookServices::rerun>, serve<&HookServices::describe>};
  }

 private:
  template <auto Service>
  static bool serve(HookBytes request, HookReply reply) {
    const auto work = [&] { return (hooks.*Service)(request, reply); };
    return current == nullptr ? work() : current->as_caller(work);
  }

  static inline HookServices hooks;
  static inline thread_local DefaultEnvironment* current = nullptr;
  DefaultEnvironment environment_;
};

}  // namespace samebits
