// The operators without PyTorch, on an executor: for the suites and the tests.
#pragma once

#include "core/operator_call.h"
#include "kernels/portable/executor.h"

namespace samebits::operators {

// Throws Unsupported if there is no kernel. Stray and missing writes are added to `faults`.
Results run_hosted(const OperatorCall& call, portable::Executor& executor,
                   portable::Draw& generator, Tensors& faults);

// Any call of docs/operations.md that our own backends answer, "operator" among them.
Tensors run_call(const Call& call, portable::Executor& executor, portable::Draw& generator);

}  // namespace samebits::operators
