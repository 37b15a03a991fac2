// The thread's floating-point environment: rounding mode, flush-to-zero and traps.
#pragma once

#include <cfenv>
#include <utility>

namespace samebits {

// While it lives, the thread has the default environment, which the reference needs.
class DefaultEnvironment {
 public:
  DefaultEnvironment() { enter(); }
  DefaultEnvironment(const DefaultEnvironment&) = delete;
  DefaultEnvironment& operator=(const DefaultEnvironment&) = delete;
  ~DefaultEnvironment() { leave(); }

  // Runs the work under the caller's environment. A change that it makes is kept for the next work,
  // and for the caller.
  template <class Work>
  auto as_caller(Work&& work) {
    struct Reentry {
      DefaultEnvironment& environment;
      ~Reentry() { environment.enter(); }
    };
    leave();
    const Reentry reentry{*this};
    return std::forward<Work>(work)();
  }

 private:
  void enter() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  void leave() { std::fesetenv(&callers_); }

  std::fenv_t callers_{};
};

}  // namespace samebits
