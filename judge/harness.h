// Calls a user's kernel: in their own form, on guarded copies, in their floating-point environment.
#pragma once

#include <functional>
#include <optional>

#include "core/environment.h"
#include "core/error.h"
#include "core/guard.h"
#include "judge/binding.h"

namespace samebits::user {

// Returns the result, or None if it left that in the arguments marked `written`.
using UserKernel = std::function<Value(const std::vector<Argument>& arguments, bool is_probe)>;

// What a kernel throws for a call that it cannot take. Anything else ends the judging at once.
class KernelRefusal : public Error {
 public:
  using Error::Error;
};

struct FaultyCall {
  Call call;
  WriteFault fault;
};

class Harness {
 public:
  // Runs the user's own call, whose result settles the binding's format.
  Harness(Binding& binding, UserKernel kernel, DefaultEnvironment& environment);

  // A Kernel. The outputs of a call with a write fault are spoilt, so that it counts as failing.
  Tensors run(const Call& call);

  // The smallest call that had one.
  [[nodiscard]] const std::optional<FaultyCall>& write_fault() const { return write_fault_; }
  // Probes in another form that the kernel refused, and what it said to the first.
  [[nodiscard]] std::size_t refusals() const { return refusals_; }
  [[nodiscard]] const std::string& first_refusal() const { return first_refusal_; }
  // The arguments that the result should depend on, and does not.
  std::vector<std::string> ignored_arguments();

 private:
  struct Answer {
    Value returned;
    std::optional<WriteFault> fault;
  };

  Answer launch(const Restatement& restated);
  Tensors outputs_of(const Call& call, const Restatement& restated, const Answer& answer);
  bool gives_own_result(const Call& call);

  Binding& binding_;
  UserKernel kernel_;
  DefaultEnvironment& environment_;
  Tensors own_outputs_;
  bool own_outputs_used_ = false;
  std::optional<FaultyCall> write_fault_;
  std::size_t refusals_ = 0;
  std::string first_refusal_;
};

}  // namespace samebits::user
