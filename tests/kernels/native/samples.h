// Calls that cross every edge of the kernels' blocks, in each kind of data and layout.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/call.h"
#include "core/inputs.h"

namespace samebits::test {

inline constexpr std::array kLayouts{Layout::contiguous, Layout::transposed, Layout::sliced,
                                     Layout::misaligned};

// The values depend on the name, format, shape and data, and not on the layout.
Tensor sample(std::string_view name, Format format, const Shape& shape, Data data = Data::ordinary,
              Layout layout = Layout::contiguous);
Tensor filled(Format format, const Shape& shape, double value);

Call dropout_call(const Tensor& x, double p);
// Step 3, with PyTorch's default settings.
Call adam_call(Format format, const Shape& shape, Data data = Data::ordinary,
               Layout layout = Layout::contiguous);

using Run = std::function<Tensors(const Call&)>;
// By "operation/format".
using Answers = std::map<std::string, std::string>;

// Runs every sample call of one layout, and hashes the outputs.
Answers answers_of(const Run& run, Layout layout);
// What "portable-1" means, for any layout.
Answers known_answers();

// The same for the operators (suites/answers/), by "family/data".
Answers operator_answers_of(const Run& run, Layout layout);
Answers known_operator_answers();

}  // namespace samebits::test
