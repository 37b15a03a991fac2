// A convolution and its three gradients, worked by hand, and each with one element off.
#include <gtest/gtest.h>

#include "trace/examine.h"

namespace samebits {
namespace {

Operand floats(const Shape& shape, const std::vector<double>& values) {
  return {Tensor::of(Format::float32, shape, values)};
}

// Two groups of one channel, with a stride of 2 and a padding of 1.
OperatorCall convolution_call(const char* name, const Operand& input, bool transposed) {
  const auto one = [](std::int64_t number) { return List{Value(number)}; };
  return {{.name = name},
          {{"input", input},
           {"weight", floats({2, 1, 2}, {1, 10, 2, 3})},
           {"stride", one(2)},
           {"padding", one(1)},
           {"dilation", one(1)},
           {"transposed", transposed},
           {"groups", std::int64_t{2}}}};
}

void expect_only_these(const OperatorCall& call, const Results& right) {
  EXPECT_EQ(examine(call, right, {}).judgement.verdict, Verdict::exact);
  for (std::size_t n = 0; n < right.size(); ++n) {
    const Tensor& result = right[n].value.as<Operand>()->tensor;
    for (std::size_t index = 0; index < result.size(); ++index) {
      std::vector<double> values = result.values();
      values[index] += 7;
      Results wrong = right;
      wrong[n].value = floats(result.shape(), values);
      const Judgement judgement = examine(call, wrong, {}).judgement;
      ASSERT_EQ(judgement.verdict, Verdict::bug) << n << " " << index;
      EXPECT_EQ(judgement.worst->output, right[n].name);
      EXPECT_EQ(judgement.worst->index, index);
    }
  }
}

const Operand kWide = floats({1, 2, 3}, {1, 2, 3, 4, 5, 6});
const Operand kNarrow = floats({1, 2, 2}, {1, 2, 3, 5});
const Operand kGathered = floats({1, 2, 2}, {10, 32, 12, 28});
const Operand kSpread = floats({1, 2, 3}, {10, 2, 20, 9, 10, 15});
const Operand kWeightGradient = floats({2, 1, 2}, {4, 7, 25, 42});

TEST(Convolutions, ForwardAndBackward) {
  expect_only_these(convolution_call("aten::convolution", kWide, false), {{"0", kGathered}});
  OperatorCall backward = convolution_call("aten::convolution_backward", kWide, false);
  backward.arguments.push_back({"grad_output", kNarrow});
  expect_only_these(backward, {{"0", kSpread}, {"1", kWeightGradient}, {"2", floats({2}, {3, 8})}});
}

TEST(Convolutions, TransposedForwardAndBackward) {
  expect_only_these(convolution_call("aten::convolution", kNarrow, true), {{"0", kSpread}});
  OperatorCall backward = convolution_call("aten::convolution_backward", kNarrow, true);
  backward.arguments.push_back({"grad_output", kWide});
  expect_only_these(backward,
                    {{"0", kGathered}, {"1", kWeightGradient}, {"2", floats({2}, {6, 15})}});
}

}  // namespace
}  // namespace samebits
