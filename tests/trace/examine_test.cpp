#include "trace/examine.h"

#include <gmock/gmock.h>

#include <cfenv>
#include <cmath>
#include <set>

#include "core/views.h"
#include "reference/fast/wide_product.h"
#include "tests/verdict/kernels.h"
#include "trace/pieces/probing.h"
#include "trace/pieces/sampling.h"

namespace samebits {
namespace {

constexpr Format kFloat = Format::float32;

Tensor ordinary(const Shape& shape, Format format = kFloat, const std::string& seed = "x") {
  return drawn(Data::ordinary, format, shape, seed);
}

const Tensor& argument_of(const OperatorCall& call, const char* name) {
  return find_value(call.arguments, name)->as<Operand>()->tensor;
}

Results returning(const Tensor& tensor) { return {{"0", Operand{tensor}}}; }

OperatorCall mm_of(std::int64_t rows, std::int64_t depth, std::int64_t columns,
                   Format format = kFloat) {
  return {{"aten::mm"},
          {{"self", Operand{ordinary({rows, depth}, format)}},
           {"mat2", Operand{ordinary({columns, depth}, format, "b").transposed()}}}};
}

Tensor product_on(const Grid& grid, const OperatorCall& call) {
  const Tensor& a = argument_of(call, "self");
  const Tensor& b = argument_of(call, "mat2");
  Vector left = a.values();
  Vector right = b.values();
  for (Vector* values : {&left, &right}) {
    for (double& value : *values) value = grid.round(value);
  }
  Vector sums(a.extent(0) * b.extent(1));
  add_wide_product(left.data(), right.data(), sums.data(), {a.extent(0), a.extent(1), b.extent(1)});
  return Tensor::of(a.format(), {a.shape()[0], b.shape()[1]}, sums);
}

Tensor with_element(const Tensor& tensor, std::size_t index, double value) {
  Tensor copy = tensor.clone();
  store(copy.format(), value, copy.data() + (index * size_of(copy.format())));
  return copy;
}

OperatorCall sum_call(const Tensor& x) { return {{"aten::sum"}, {{"self", Operand{x}}}}; }

Examination examined_sum(const Tensor& x, const std::function<double(const Vector&)>& add,
                         bool first = true) {
  const Rerun kernel = [&](const OperatorCall& call) {
    return returning(Tensor::of(x.format(), {}, Vector{add(argument_of(call, "self").values())}));
  };
  return examine(sum_call(x), kernel(sum_call(x)), {.rerun = kernel, .first = first});
}

double sound_sum(const Vector& terms) { return sum_in_lanes(terms, 16, kFloat32); }

TEST(Examine, FindsOneWrongElementAnywhereInALargeProduct) {
  for (const Format format : {kFloat, Format::bfloat16, Format::float64}) {
    const OperatorCall call = mm_of(601, 40, 397, format);
    const Tensor right = product_on(kFloat64, call);
    const Examination clean = examine(call, returning(right), {.first = false});
    EXPECT_EQ(clean.judgement.verdict, Verdict::rounding);
    EXPECT_EQ(clean.judged_elements, right.size());
    const Vector values = right.values();
    for (const std::size_t index : {std::size_t{0}, std::size_t{123457}, right.size() - 1}) {
      const Tensor wrong = with_element(right, index, values[index] + 64);
      const Judgement found = examine(call, returning(wrong), {.first = false}).judgement;
      ASSERT_EQ(found.verdict, Verdict::bug);
      EXPECT_EQ(found.worst->output, "0");
      EXPECT_EQ(found.worst->index, index);
    }
  }
}

TEST(Examine, CallsAResultOfTheWrongShapeABug) {
  const Results results = returning(Tensor(kFloat, {300, 301}));
  EXPECT_EQ(examine(mm_of(300, 8, 300), results, {}).judgement.verdict, Verdict::bug);
}

TEST(Examine, LeavesACallThatItsRuleRejectsUnproven) {
  OperatorCall call = mm_of(4, 8, 4);
  call.arguments[1].value = Operand{ordinary({9, 4})};
  const Examination found = examine(call, returning(Tensor(kFloat, {4, 4})), {});
  EXPECT_EQ(found.judgement.verdict, Verdict::unproven);
  EXPECT_EQ(found.basis, Basis::none);
}

TEST(Examine, ShowsTf32AndAsksForTheSwitchesOnlyThen) {
  // The longer product's allowance covers TF32's errors.
  for (const OperatorCall& call : {mm_of(400, 32, 400), mm_of(24, 4096, 24)}) {
    int asked = 0;
    std::string setting = "off";
    const auto describe = [&] {
      ++asked;
      return Description{.switches = {{"matmul_tf32", setting}}};
    };
    const Circumstances later{.description = describe, .first = false};
    examine(call, returning(product_on(kFloat64, call)), later);
    EXPECT_EQ(asked, 0);
    const Results narrow = returning(product_on(kTf32, call));
    const Judgement unasked = examine(call, narrow, later).judgement;
    EXPECT_EQ(unasked.cause, "tf32");
    EXPECT_FALSE(unasked.requested());
    EXPECT_EQ(asked, 1);
    setting = "on";
    EXPECT_TRUE(examine(call, narrow, later).judgement.requested());
  }
}

TEST(Examine, FindsABugAmongRequestedTf32) {
  const OperatorCall call = mm_of(400, 32, 400);
  const auto describe = [] { return Description{.switches = {{"matmul_tf32", "on"}}}; };
  const Results results = returning(with_element(product_on(kTf32, call), 99999, 1e3));
  EXPECT_EQ(examine(call, results, {.description = describe}).judgement.verdict, Verdict::bug);
}

TEST(Examine, FindsALostTermWithAProbe) {
  const Tensor x = ordinary({40000});
  const auto lossy = [](const Vector& terms) {
    return sound_sum({terms.begin(), terms.end() - 1});
  };
  EXPECT_EQ(examined_sum(x, sound_sum).judgement.verdict, Verdict::rounding);
  EXPECT_EQ(examined_sum(x, lossy, false).judgement.verdict, Verdict::rounding);
  const Examination found = examined_sum(x, lossy);
  EXPECT_EQ(found.judgement.verdict, Verdict::bug);
  ASSERT_TRUE(found.probe);
  EXPECT_NE(argument_of(*found.probe, "self").values(), x.values());
}

TEST(Examine, ReportsANarrowAccumulatorOnlyWhereItHarms) {
  const auto halves = [](const Vector& terms) {
    const auto middle = terms.begin() + (std::ssize(terms) / 2);
    return kBfloat16.round(sound_sum({terms.begin(), middle})) +
           kBfloat16.round(sound_sum({middle, terms.end()}));
  };
  // Each half of these sums to a number that bfloat16 holds.
  Vector values(8192, 0x1p-30);
  std::fill_n(values.begin(), 4096, 1);
  const Judgement spared =
      examined_sum(Tensor::of(Format::bfloat16, {8192}, values), halves).judgement;
  EXPECT_LE(spared.verdict, Verdict::rounding);
  EXPECT_THAT(spared.detail, testing::HasSubstr("narrow-accumulator"));

  values = ordinary({65536}).values();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += i < 32768 ? 3 : -3;
  const Examination hit = examined_sum(Tensor::of(Format::bfloat16, {65536}, values), halves);
  EXPECT_EQ(hit.judgement.cause, "narrow-accumulator");
  EXPECT_TRUE(hit.probe);
}

TEST(Examine, RerunsUnderTheProgramsRoundingModeAndKeepsIt) {
  const OperatorCall call = sum_call(ordinary({4096}));
  const Vector total{sound_sum(argument_of(call, "self").values())};
  const Results results = returning(Tensor::of(kFloat, {}, total));
  std::set<int> modes;
  const Rerun kernel = [&](const OperatorCall&) {
    modes.insert(std::fegetround());
    return Results(results);
  };
  std::fesetround(FE_UPWARD);
  examine(call, results, {.rerun = kernel});
  modes.insert(-std::fegetround());
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(modes, testing::ElementsAre(-FE_UPWARD, FE_UPWARD));
}

// The screen may only clear what the exact truth would.
TEST(Screen, AgreesWithTheExactTruthOnEitherSideOfAnAllowance) {
  for (const Format format : {kFloat, Format::bfloat16, Format::float16}) {
    const Tensor x = ordinary({5, 37}, format);
    for (const Call& call :
         {Call{"add", {{"x", x}, {"y", ordinary({5, 37}, format, "y")}}}, Call{"gelu", {{"x", x}}},
          Call{"softmax", {{"x", x}}, {{"dim", 1.0}}},
          Call{"matmul", {{"a", x}, {"b", ordinary({37, 37}, format)}, {"c", x}}}}) {
      const Expectation expectation(call);
      Vector truths;
      for (const Truth& truth : expectation.truths()) truths.push_back(truth.rounded);
      const Tensor right = Tensor::of(format, x.shape(), truths);
      EXPECT_FALSE(screened(call, {{"out", right}}).suspect) << call.operation;
      for (std::size_t i = 0; i < truths.size(); i += 23) {
        for (int steps = 1; steps < 100000; steps += (steps + 1) / 2) {
          const double got = truths[i] + (steps * grid_of(format).ulp(truths[i]));
          const Tensors outputs{{"out", with_element(right, i, got)}};
          EXPECT_EQ(screened(call, outputs, {}, false).suspect, !expectation.admits(outputs, {}))
              << call.operation << " " << name_of(format) << " " << i << " " << steps;
        }
      }
    }
  }
}

TEST(Screen, ClearsAProductWhoseFirstTermsAreZero) {
  Vector a = ordinary({4, 400}).values();
  for (std::size_t i = 0; i < a.size(); ++i) a[i] *= i % 400 < 200 ? 0 : 1;
  const Call call{"matmul", {{"a", Tensor::of(kFloat, {4, 400}, a)}, {"b", ordinary({400, 9})}}};
  const Expectation expectation(call);
  for (const double share : {0.9, 1.1}) {
    Vector got;
    for (const Truth& truth : expectation.truths()) got.push_back(truth.value);
    got[20] += share * expectation.allowances()[20].error;
    EXPECT_EQ(screened(call, {{"out", Tensor::of(kFloat, {4, 9}, got)}}).suspect, share > 1);
  }
}

TEST(Tiling, CutsLanesAlongADimensionAfterTheirOwn) {
  const Tensor x = ordinary({3, 90000});
  Vector sums = narrowed(x, 0, 0, 1).values();
  const Vector values = x.values();
  for (std::size_t i = sums.size(); i < values.size(); ++i) sums[i % sums.size()] += values[i];
  sums[77777] += 100;
  const Piece whole{{"sum", {{"x", x}}, {{"dim", 0.0}}},
                    {{"out", Tensor::of(kFloat, {90000}, sums)}}};
  EXPECT_GT(Tiling(whole, Tiling::Grain::cache).count(), 4);
  const Judgement found = inspect(whole, {}).judgement;
  ASSERT_EQ(found.verdict, Verdict::bug);
  EXPECT_EQ(found.worst->index, 77777);
}

TEST(Tiling, SamplesEdgesAndNansAlwaysAndEverythingInTime) {
  const Tensor zeros(kFloat, {1 << 21});
  const Piece whole{{"tanh", {{"x", zeros}}}, {{"out", with_element(zeros, 1234567, NAN)}}};
  const Tiling tiling(whole, Tiling::Grain::cache);
  std::set<std::size_t> seen;
  for (std::uint64_t turn = 0; turn < 9; ++turn) {
    const std::vector<std::size_t> chosen = chosen_pieces(whole, tiling, 1 << 19, turn);
    EXPECT_LT(chosen.size(), tiling.count() / 4);
    EXPECT_THAT(chosen, testing::IsSupersetOf(
                            {std::size_t{0}, tiling.count() - 1, tiling.holding("out", 1234567)}));
    seen.insert(chosen.begin(), chosen.end());
  }
  EXPECT_EQ(seen.size(), tiling.count());
}

TEST(Examine, CountsTheWorstElementInTheResultsOwnOrder) {
  const Tensor result = permuted(Tensor(kFloat, {2, 3, 4}), {2, 0, 1});
  const auto view = [](const Tensor& tensor) { return narrowed(tensor.transposed(0, 2), 0, 1, 2); };
  Judgement judgement{.worst = Element{"out", index_of({1, 0, 3}, {2, 2, 4})}};
  lead_to_result(judgement, {{"out", {.ref = "0", .view = view}}}, returning(result));
  EXPECT_EQ(judgement.worst->index, index_of({3, 0, 2}, result.shape()));
}

}  // namespace
}  // namespace samebits
