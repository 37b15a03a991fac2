// Planted faults in element-wise operators, copies and indexing, beside the right results.
#include <gtest/gtest.h>

#include <cmath>

#include "core/views.h"
#include "trace/examine.h"

namespace samebits {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr Format kSingle = Format::float32;
constexpr Format kHalf = Format::float16;

Operand list_of(Format format, const std::vector<double>& values) {
  return {Tensor::of(format, {std::ssize(values)}, values)};
}

Operand shaped(const Shape& shape, const Operand& operand) {
  return {reshaped(operand.tensor, shape)};
}

Operand floats(const std::vector<double>& values) { return list_of(kSingle, values); }
Operand longs(const std::vector<double>& values) { return list_of(Format::int64, values); }
Value whole(std::int64_t value) { return value; }

Judgement judged(const std::string& name, const Arguments& arguments, const Value& result) {
  const Examination found = examine({{.name = "aten::" + name}, arguments}, {{"0", result}}, {});
  EXPECT_EQ(found.basis, Basis::rule) << name << ": " << found.judgement.detail;
  return found.judgement;
}

struct Planted {
  std::string name;
  Arguments arguments;
  Operand right;
  Operand wrong;
  std::string cause;  // empty for a bug
};

void expect_told_apart(const std::vector<Planted>& cases) {
  for (const auto& [name, arguments, right, wrong, cause] : cases) {
    EXPECT_LE(judged(name, arguments, right).verdict, Verdict::rounding) << name;
    const Judgement judgement = judged(name, arguments, wrong);
    EXPECT_EQ(judgement.verdict, cause.empty() ? Verdict::bug : Verdict::precision) << name;
    EXPECT_EQ(judgement.cause, cause) << name;
  }
}

TEST(Pointwise, ArithmeticHasNoMoreRoomThanItsRoundings) {
  const Named self{"self", floats({1})};
  expect_told_apart({
      {"add", {self, {"other", floats({0x1.8p-24})}}, floats({1 + 0x1p-23}), floats({1})},
      {"div",
       {self, {"other", floats({3, 3})}},
       floats({1. / 3, 1. / 3}),
       floats({1. / 3, 0.3333333})},
      {"mul", {self, {"other", 0.1}}, floats({0.1}), floats({kBfloat16.round(0.1)})},
      {"rsub", {self, {"other", 5.0}, {"alpha", 2.0}}, floats({3}), floats({-9})},
      {"clamp",
       {{"self", floats({kNaN})}, {"min", 0.0}, {"max", 1.0}},
       floats({kNaN}),
       floats({0})},
      {"log1p", {{"self", floats({1e-10})}}, floats({1e-10}), floats({0})},
      {"pow", {{"self", floats({-2})}, {"exponent", 5.0}}, floats({-32}), floats({32})},
      {"add",
       {{"self", longs({0x1p53})}, {"other", whole(2)}},
       longs({0x1p53 + 2}),
       longs({0x1p53})},
  });
}

TEST(Pointwise, OverflowAndUnderflowOnTheWayAreNamed) {
  const Operand large = list_of(kHalf, {1000});
  const Operand zero = list_of(kHalf, {0});
  expect_told_apart({
      {"addcmul",
       {{"self", zero}, {"tensor1", large}, {"tensor2", large}, {"value", 0.001}},
       large,
       list_of(kHalf, {kInf}),
       "early-overflow"},
      {"gelu",
       {{"self", floats({2.5e38})}, {"approximate", std::string("none")}},
       floats({2.5e38}),
       floats({kInf}),
       "early-overflow"},
      {"softplus",
       {{"self", floats({100})}, {"beta", 1.0}, {"threshold", 200.0}},
       floats({100}),
       floats({kInf}),
       "early-overflow"},
      {"mul", {{"self", large}, {"other", 1e-8}}, list_of(kHalf, {1e-5}), zero, "drift"},
  });
}

TEST(Pointwise, AGradientIsHeldToItsOwnForm) {
  const Arguments at_one{
      {"grad_output", floats({1})}, {"self", floats({1})}, {"approximate", std::string("none")}};
  const Named grad{"grad_output", floats({2, kNaN})};
  const Named self{"self", floats({0, 1})};
  expect_told_apart({
      // The wrong one is the tanh form's.
      {"gelu_backward", at_one, floats({1.0833154705876864}), floats({1.0829640838457826})},
      {"threshold_backward",
       {grad, self, {"threshold", 0.0}},
       floats({0, kNaN}),
       floats({2, kNaN})},
      {"threshold_backward", {grad, self, {"threshold", 0.0}}, floats({0, kNaN}), floats({0, 0})},
  });
  for (const double conventional : {0.0, kNaN}) {
    EXPECT_LE(judged("mish", {{"self", floats({-kInf})}}, floats({conventional})).verdict,
              Verdict::rounding);
  }
}

TEST(Pointwise, EachItemOfAForeachCallHasItsOwnScalar) {
  const Arguments arguments{{"self", List{floats({1}), floats({1, 2})}},
                            {"scalars", List{2.0, 3.0}}};
  EXPECT_LE(judged("_foreach_mul", arguments, List{floats({2}), floats({3, 6})}).verdict,
            Verdict::rounding);
  const Judgement wrong = judged("_foreach_mul", arguments, List{floats({2}), floats({3, 4})});
  ASSERT_EQ(wrong.verdict, Verdict::bug);
  EXPECT_EQ(wrong.worst->output, "0[1]");
  EXPECT_EQ(wrong.worst->index, 1U);
}

TEST(Pointwise, ATensorThatAForeachCallChangesTwiceIsNoFinding) {
  const Operand after = floats({3});
  const Arguments arguments{{"self", List{floats({1}), floats({1})}}, {"scalar", 1.0}};
  EXPECT_EQ(judged("_foreach_add", arguments, List{after, after}).verdict, Verdict::unproven);
}

TEST(Pointwise, CopiesAndCastsAreExact) {
  const auto brain = [](double x) { return list_of(Format::bfloat16, {x}); };
  const auto square = [](const std::vector<double>& values) {
    return shaped({2, 2}, floats(values));
  };
  const Named self{"self", square({1, 2, 3, 4})};
  const Named mask{"mask", list_of(Format::boolean, {0, 1})};
  expect_told_apart({
      {"_to_copy", {{"self", floats({1 + 0x1.8p-8})}}, brain(1 + 0x1p-7), brain(1)},
      {"_to_copy",
       {{"self", floats({-1 - 0x1.8p-10})}},
       list_of(kHalf, {-1 - 0x1p-9}),
       list_of(kHalf, {-1 - 0x1p-10})},
      {"_to_copy", {{"self", list_of(kHalf, {0x1p-20})}}, floats({0x1p-20}), floats({0x1p-15})},
      {"_to_copy", {{"self", floats({kNaN})}}, brain(kNaN), brain(kInf)},
      {"_to_copy", {{"self", floats({0x1p-130})}}, brain(0x1p-130), brain(0), "flush-to-zero"},
      {"_to_copy", {{"self", floats({-2.7})}}, longs({-2}), longs({-3})},
      {"full", {{"fill_value", 0.1}}, floats({0.1, 0.1, 0.1}), floats({0.1, 0.1, 0})},
      {"clone", {self}, square({1, 2, 3, 4}), {square({1, 2, 3, 4}).tensor.transposed()}},
      {"tril", {self, {"diagonal", whole(0)}}, square({1, 0, 3, 4}), square({1, 2, 3, 4})},
      {"masked_fill", {self, mask, {"value", 9.0}}, square({1, 9, 3, 9}), square({1, 9, 3, 4})},
      {"constant_pad_nd",
       {self, {"pad", List{whole(1), whole(-1)}}, {"value", 7.0}},
       square({7, 1, 7, 3}),
       square({7, 1, 0, 3})},
      {"gt",
       {{"self", floats({1, kNaN})}, {"other", 0.0}},
       list_of(Format::boolean, {1, 0}),
       list_of(Format::boolean, {1, 1})},
  });
}

TEST(Pointwise, AScatterKeepsOneOfTheValuesSentToAPlace) {
  const Arguments arguments{{"self", floats({1, 2, 3})},
                            {"dim", whole(0)},
                            {"index", longs({2, 2})},
                            {"src", floats({8, 9})}};
  expect_told_apart({
      {"scatter", arguments, floats({1, 2, 8}), floats({1, 2, 3})},
      {"scatter", arguments, floats({1, 2, 9}), floats({1, 0, 9})},
      {"scatter_add", arguments, floats({1, 2, 20}), floats({1, 2, 12})},
      {"gather", arguments, floats({3, 3}), floats({3, 2})},
  });
}

TEST(Pointwise, ALargeTableIsJudgedBothWhereItIsAddedToAndWhereItIsNot) {
  constexpr std::size_t kWidth = 16;
  const Arguments arguments{{"grad_output", Operand{broadcast(floats({1}).tensor, {4, kWidth})}},
                            {"indices", longs({9000, 5, 9000, 77})},
                            {"padding_idx", whole(77)}};
  std::vector<double> right(10'000 * kWidth);
  std::fill_n(right.begin() + (5 * kWidth), kWidth, 1);
  std::fill_n(right.begin() + (9000 * kWidth), kWidth, 2);
  const auto judgement_on = [&](const std::vector<double>& table) {
    return judged("embedding_dense_backward", arguments, shaped({10'000, kWidth}, floats(table)));
  };
  EXPECT_LE(judgement_on(right).verdict, Verdict::rounding);
  for (const std::size_t index : {77 * kWidth, (9000 * kWidth) + 3, right.size() - 1}) {
    std::vector<double> wrong = right;
    wrong[index] = 1;
    const Judgement judgement = judgement_on(wrong);
    ASSERT_EQ(judgement.verdict, Verdict::bug) << index;
    EXPECT_EQ(judgement.worst->index, index);
  }
}

}  // namespace
}  // namespace samebits
