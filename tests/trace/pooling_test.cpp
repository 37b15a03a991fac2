// Pooling results written out by hand, right and wrong.
#include <gtest/gtest.h>

#include <cmath>

#include "trace/examine.h"

namespace samebits {
namespace {

Operand pool_row(const std::vector<double>& values, Format format = Format::float32) {
  return {Tensor::of(format, {1, 1, std::ssize(values)}, values)};
}

Value along_row(std::int64_t height, std::int64_t width) { return List{height, width}; }

Judgement pool_judgement(const std::string& name, Arguments arguments, const Results& results) {
  const Examination found =
      examine({{.name = "aten::" + name}, std::move(arguments)}, results, {.first = false});
  EXPECT_EQ(found.basis, Basis::rule) << found.judgement.detail;
  return found.judgement;
}

TEST(Pooling, AMaximumIsExactAndItsIndexPointsAtIt) {
  const double nan = std::nan("");
  const auto verdict = [&](const std::vector<double>& values, const std::vector<double>& indices) {
    return pool_judgement(
               "max_pool2d_with_indices",
               {{"self", pool_row({5, 5, nan, 1, 5, 2})}, {"kernel_size", along_row(1, 2)}},
               {{"0", pool_row(values)}, {"1", pool_row(indices, Format::int64)}})
        .verdict;
  };
  EXPECT_EQ(verdict({5, nan, 5}, {0, 2, 4}), Verdict::exact);
  EXPECT_EQ(verdict({5, nan, 5}, {1, 2, 4}), Verdict::exact);
  EXPECT_EQ(verdict({5, 1, 5}, {0, 3, 4}), Verdict::bug);
  EXPECT_EQ(verdict({5, nan, 5}, {0, 2, 5}), Verdict::bug);
  EXPECT_EQ(verdict({5, nan, 5}, {0, 2, 0}), Verdict::bug);
  EXPECT_EQ(verdict({5, nan}, {0, 2}), Verdict::bug);
}

// The windows are {pad, 6, 12}, {12, 18, 24} and {24, pad}, which hangs over the end.
TEST(Pooling, AnAverageHasTheOperatorsDivisor) {
  const auto verdict = [](bool counts_padding, Value divisor, const std::vector<double>& values) {
    return pool_judgement("avg_pool2d",
                          {{"self", pool_row({6, 12, 18, 24})},
                           {"kernel_size", along_row(1, 3)},
                           {"stride", along_row(1, 2)},
                           {"padding", along_row(0, 1)},
                           {"ceil_mode", true},
                           {"count_include_pad", counts_padding},
                           {"divisor_override", std::move(divisor)}},
                          {{"0", pool_row(values)}})
        .verdict;
  };
  EXPECT_LE(verdict(true, {}, {6, 18, 12}), Verdict::rounding);
  EXPECT_LE(verdict(false, {}, {9, 18, 24}), Verdict::rounding);
  EXPECT_LE(verdict(true, std::int64_t{2}, {9, 27, 12}), Verdict::rounding);
  EXPECT_EQ(verdict(true, {}, {6, 18, 8}), Verdict::bug);
  EXPECT_EQ(verdict(false, {}, {6, 18, 12}), Verdict::bug);
}

TEST(Pooling, OverlappingWindowsBothGiveTheirShare) {
  const auto verdict = [](const std::vector<double>& values) {
    return pool_judgement("_adaptive_avg_pool2d_backward",
                          {{"grad_output", pool_row({2, 8})}, {"self", pool_row({0, 0, 0})}},
                          {{"0", pool_row(values)}})
        .verdict;
  };
  EXPECT_LE(verdict({1, 5, 4}), Verdict::rounding);
  EXPECT_EQ(verdict({1, 4, 4}), Verdict::bug);
}

TEST(Pooling, AFewSumsOfAGradientMayBeStoredButNotMany) {
  const auto judgement = [](std::size_t windows, double term) {
    const Operand grad = pool_row(std::vector(windows, term), Format::bfloat16);
    double sum = 0;
    for (const double value : grad.tensor.values()) sum = kBfloat16.round(sum + value);
    return pool_judgement("max_pool2d_with_indices_backward",
                          {{"grad_output", grad},
                           {"self", pool_row({0}, Format::bfloat16)},
                           {"indices", pool_row(std::vector(windows, 0.0), Format::int64)}},
                          {{"0", pool_row({sum}, Format::bfloat16)}});
  };
  EXPECT_LE(judgement(9, 0.3).verdict, Verdict::rounding);
  EXPECT_EQ(judgement(262, 1).cause, "narrow-accumulator");
  EXPECT_EQ(judgement(441, 1).cause, "narrow-accumulator");
}

}  // namespace
}  // namespace samebits
