// What each CUDA family must do, on a real device or a simulated one.
#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "core/error.h"
#include "tests/kernels/native/on_cpu.h"
#include "tests/kernels/native/samples.h"

namespace samebits::test {

// Small whole numbers, which add exactly in any order.
inline Tensor whole(std::string_view name, Format format, const Shape& shape, Layout layout) {
  const Tensor tensor = sample(name, format, shape, Data::ordinary, layout);
  std::vector<double> values = tensor.values();
  for (double& value : values) value = std::round(value);
  return tensor.with_values(values);
}

inline std::vector<Call> exact_calls(std::string_view operation, Format format, Layout layout) {
  const auto make = [&](const char* name, const Shape& shape) {
    return whole(name, format, shape, layout);
  };
  std::vector<Call> calls;
  for (const std::int64_t n : {0, 1, 33, 70001}) {
    if (operation == "sum") {
      const Tensor x = make("x", {3, n});
      calls.push_back({"sum", {{"x", x}}});
      for (const double dim : {0, 1}) calls.push_back({"sum", {{"x", x}}, {{"dim", dim}}});
    } else if (operation == "dot") {
      calls.push_back({"dot", {{"a", make("a", {n})}, {"b", make("b", {n})}}});
    } else {
      for (const std::int64_t m : {1, 3}) {
        calls.push_back({"matmul", {{"a", make("a", {m, n})}, {"b", make("b", {n, 2})}}});
        calls.push_back({"matmul", {{"a", make("a", {2, n})}, {"b", make("b", {n, m})}}});
      }
    }
  }
  return calls;
}

inline void expect_exact(const Run& run, const Call& call, Format format, Layout layout) {
  const Tensor expected = OnCpu()(call).at("out");
  try {
    const Tensor got = run(call).at("out");
    EXPECT_EQ(got.format(), format);
    EXPECT_EQ(got.shape(), expected.shape());
    EXPECT_EQ(got.values(), expected.values())
        << call.operation << " " << name_of(format) << " " << name_of(layout);
  } catch (const Unsupported& refusal) {
    EXPECT_EQ(format, Format::bfloat16) << refusal.what();  // absent before Ampere
  }
}

inline void expect_family_works(Backend& backend, const BackendSpec& spec) {
  SCOPED_TRACE(spec.name);
  const auto run = [&](const Call& call) { return backend.run(call, spec.settings); };
  for (const Layout layout : kLayouts) {
    if (!spec.promise.empty()) {
      EXPECT_EQ(answers_of(run, layout), known_answers());
      EXPECT_EQ(operator_answers_of(run, layout), known_operator_answers());
      continue;
    }
    for (const std::string& operation : spec.operations) {
      for (const Format format : kFloatFormats) {
        for (const Call& call : exact_calls(operation, format, layout)) {
          expect_exact(run, call, format, layout);
        }
      }
    }
  }
}

}  // namespace samebits::test
