// Estimates of simulated operators, each with a planted fault or a legal quirk.
#include "trace/estimate/estimate.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/inputs.h"
#include "trace/handling.h"

namespace samebits {
namespace {

using Numbers = std::vector<double>;
using Simulated = std::function<Numbers(const Tensor&)>;

Tensor vector_of(Format format, const Numbers& values) {
  return Tensor::of(format, {std::ssize(values)}, values);
}

Tensor bell_vector(Format format, std::size_t length) {
  Random random("estimate");
  return vector_of(format, make_values(Data::ordinary, format, 1, length, random));
}

struct Estimated : Examination {
  int reruns = 0;
};

Estimated estimated(const std::string& name, const Tensor& self, const Simulated& kernel,
                    bool random = false) {
  const auto run = [&](const OperatorCall& call) {
    const Tensor& x = find_value(call.arguments, "self")->as<Operand>()->tensor;
    return Results{{"0", Operand{vector_of(x.format(), kernel(x))}}};
  };
  const OperatorCall call{{.name = "aten::" + name, .random = random}, {{"self", Operand{self}}}};
  int reruns = 0;
  const Circumstances circumstances{.rerun =
                                        [&](const OperatorCall& other) {
                                          ++reruns;
                                          return run(other);
                                        },
                                    .description = [] { return Description(); }};
  const Examination found = estimate(call, run(call), circumstances);
  return {found, reruns};
}

Grid working_grid(const Tensor& x) { return x.format() == Format::float64 ? kFloat64 : kFloat32; }

Numbers running_sum(const Tensor& x, const Grid& grid) {
  double sum = 0;
  for (const double value : x.values()) sum = grid.round(sum + value);
  return {sum};
}

Numbers sound_sum(const Tensor& x) { return running_sum(x, working_grid(x)); }

// `function` gets each value, and the grid that the kernel works in.
Simulated each(const std::function<double(double, const Grid&)>& function) {
  return [=](const Tensor& x) {
    Numbers values = x.values();
    for (double& value : values) value = function(value, working_grid(x));
    return values;
  };
}

std::string verdict_and_cause(const Examination& found) {
  return std::string(name_of(found.judgement.verdict)) + " " + found.judgement.cause;
}

TEST(Estimate, OneRerunSettlesAnAccurateFunction) {
  const Estimated found = estimated("sinh", bell_vector(Format::float32, 100),
                                    each([](double x, const Grid&) { return std::sinh(x); }));
  EXPECT_EQ(found.judgement.verdict, Verdict::exact);
  EXPECT_EQ(found.judgement.evidence, Evidence::estimate);
  EXPECT_EQ(found.basis, Basis::estimate);
  EXPECT_EQ(found.judged_elements, 100);
  EXPECT_EQ(found.reruns, 1);
}

TEST(Estimate, ASumThatCancelsIsJudgedAgainstItsTerms) {
  Numbers values = bell_vector(Format::float32, 20000).values();
  const double mean = std::reduce(values.begin(), values.end()) / 20000;
  for (double& value : values) value -= mean;
  std::ranges::sort(values);
  const Estimated found = estimated("trace", vector_of(Format::float32, values), sound_sum);
  EXPECT_GT(found.errors.reference_ulps, 1e4);
  EXPECT_LE(found.judgement.verdict, Verdict::unproven);
}

TEST(Estimate, NamesANarrowAccumulator) {
  const Estimated found =
      estimated("trace", vector_of(Format::bfloat16, Numbers(1000, 1)),
                [](const Tensor& x) { return running_sum(x, grid_of(x.format())); });
  EXPECT_EQ(verdict_and_cause(found), "precision narrow-accumulator");
  EXPECT_EQ(found.judgement.worst->got, 256);
  EXPECT_EQ(found.judgement.worst->truth, 1000);
  EXPECT_LT(found.judgement.worst->allowance, 50);
}

TEST(Estimate, NamesDrift) {
  const Tensor x = vector_of(Format::float32, Numbers(1 << 20, 0.3));
  EXPECT_EQ(verdict_and_cause(estimated("trace", x, sound_sum)), "precision drift");
}

TEST(Estimate, NamesAnEarlyOverflow) {
  const auto through_square =
      each([](double x, const Grid& grid) { return std::sqrt(grid.round(x * x)); });
  const Estimated found = estimated("hypot", vector_of(Format::float32, {3, 1e25}), through_square);
  EXPECT_EQ(verdict_and_cause(found), "precision early-overflow");
  EXPECT_EQ(found.judgement.worst->index, 1);
}

TEST(Estimate, IgnoredStridesAreABugInEveryFormat) {
  const auto as_if_dense = [](const Tensor& x) { return x.view(x.shape(), {1}, 0).values(); };
  for (const Format format : {Format::float64, Format::float32, Format::bfloat16, Format::int64}) {
    const Tensor strided = vector_of(format, {100, 101, 102, 103}).view({2}, {2}, 0);
    const Estimated found = estimated("flip", strided, as_if_dense);
    EXPECT_EQ(found.judgement.verdict, Verdict::bug) << name_of(format);
    EXPECT_NE(found.judgement.detail.find("contiguous copies"), std::string::npos);
  }
}

TEST(Estimate, AbsoluteAccuracyIsAFindingOnlyWhereMoreIsPromised) {
  const auto through_one =
      each([](double x, const Grid& grid) { return std::log(grid.round(1 + x)); });
  const Tensor tiny = vector_of(Format::float32, {1e-8, 1});
  EXPECT_EQ(estimated("log1p", tiny, through_one).judgement.verdict, Verdict::bug);
  EXPECT_EQ(estimated("soft_margin_loss", tiny, through_one).judgement.verdict, Verdict::unproven);
}

TEST(Estimate, AJumpWithinOneRoundingIsNoFinding) {
  const auto binned =
      each([](double x, const Grid& grid) { return std::floor(grid.round(x * 10)); });
  const Estimated found = estimated("histc", vector_of(Format::float32, {0.7, 0.9, 5}), binned);
  EXPECT_EQ(found.errors.reference, 1);
  EXPECT_LE(found.judgement.verdict, Verdict::unproven);
}

TEST(Estimate, WhatCannotBeComparedIsUnproven) {
  const auto only_narrow = [](const Tensor& x) {
    if (x.format() == Format::float64) throw Unsupported("no kernel");
    return x.values();
  };
  const Tensor x = bell_vector(Format::float32, 4);
  for (const auto& [found, reruns] : std::vector<std::pair<Estimated, int>>{
           {estimated("trace", x, only_narrow), 1},
           {estimated("poisson", x, sound_sum, true), 0},
           {estimated("nextafter", x, sound_sum), 0},
           {estimated("trace", bell_vector(Format::float64, 4), sound_sum), 0}}) {
    EXPECT_EQ(found.judgement.verdict, Verdict::unproven);
    EXPECT_EQ(found.basis, Basis::none);
    EXPECT_EQ(found.reruns, reruns);
  }
}

TEST(Estimate, AnyIndexOfATieWillDoButNoOther) {
  const OperatorCall call{
      {.name = "aten::topk"},
      {{"self", Operand{vector_of(Format::float32, {7, 1, 7})}}, {"dim", std::int64_t{-1}}}};
  const auto answer = [](Format format, double index) {
    return Results{{"0", Operand{vector_of(format, {7})}},
                   {"1", Operand{vector_of(Format::int64, {index})}}};
  };
  const Circumstances circumstances{
      .rerun = [&](const OperatorCall&) { return answer(Format::float64, 0); }};
  const auto verdict = [&](double index) {
    return estimate(call, answer(Format::float32, index), circumstances).judgement.verdict;
  };
  EXPECT_EQ(verdict(2), Verdict::exact);
  EXPECT_EQ(verdict(1), Verdict::bug);
  EXPECT_EQ(verdict(3), Verdict::bug);
}

TEST(Handling, FollowsWhatAnOperatorComputes) {
  EXPECT_EQ(handling_of({.name = "aten::empty_like"}), Handling::ignore);
  EXPECT_EQ(handling_of({.name = "aten::transpose", .view = true}), Handling::ignore);
  EXPECT_EQ(handling_of({.name = "aten::reshape", .composite = true, .view = true}),
            Handling::look_inside);
  EXPECT_EQ(handling_of({.name = "mine::empty"}), Handling::look_inside);
  EXPECT_EQ(handling_of({.name = "aten::cov", .composite = true}), Handling::judge_and_look);
  EXPECT_EQ(handling_of({.name = "aten::cumprod_"}), Handling::judge);
}

}  // namespace
}  // namespace samebits
