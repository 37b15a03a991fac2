// Each rule of a layer is tight: its true value passes, and a planted fault does not.
#include <gtest/gtest.h>

#include "tests/verdict/kernels.h"
#include "trace/examine.h"
#include "verdict/judge.h"

namespace samebits {
namespace {

Tensor ordinary(const Shape& shape, const char* seed) {
  return drawn(Data::ordinary, Format::float32, shape, seed);
}

Tensor mapped(const Tensor& tensor, const std::function<double(double)>& map) {
  Vector values = tensor.values();
  std::ranges::transform(values, values.begin(), map);
  return tensor.with_values(values);
}

Tensor shares(const Shape& shape, const char* seed) {
  return mapped(ordinary(shape, seed), [](double x) { return 1 / (1 + std::exp(x)); });
}

Tensors correctly_rounded(const Call& call) {
  const std::unique_ptr<Problem> problem = rule_for(call.operation).problem(call);
  const std::vector<Truth> truths = problem->truths();
  auto truth = truths.begin();
  Tensors outputs;
  for (const OutputSpec& spec : problem->outputs()) {
    Vector values(element_count(spec.shape));
    for (double& value : values) value = (truth++)->rounded;
    outputs[spec.name] = Tensor::of(spec.format, spec.shape, values);
  }
  return outputs;
}

Verdict verdict_on(const Call& call, const Tensors& outputs) {
  return judge_result(call, outputs).judgement.verdict;
}

std::vector<Call> layer_calls() {
  const Tensor x = ordinary({3, 4, 5}, "x");
  const Tensor grad = ordinary({3, 4, 5}, "grad");
  const Tensor p = shares({3, 4, 5}, "p");
  const Tensor each = shares({3, 1, 1}, "each");
  const Tensor gain = ordinary({4, 1}, "gain");
  const Tensor labels =
      Tensor::of(Format::int64, {3, 4}, Vector{0, 1, 2, 3, 4, 9, 9, 1, 2, 0, 0, 4});
  const Tensors labelled{{"x", x}, {"labels", labels}, {"weight", shares({5}, "weight")}};
  Tensors labelled_back = labelled;
  labelled_back.insert({{"grad_out", shares({}, "g")}, {"total_weight", shares({}, "total")}});
  const Attributes rows{{"dim", 1.0}, {"eps", 1e-5}};
  const Attributes training{
      {"dim", 1.0}, {"eps", 1e-5}, {"momentum", 0.1}, {"statistics", "float32"}};
  const Attributes huber{{"reduction", "mean"}, {"bend", 0.7}, {"divisor", 1.0}, {"count", 60.0}};
  const Tensors saved{{"x", x}, {"grad_out", grad}, {"gain", gain}, {"mean", each}, {"rstd", each}};
  const Tensors fixed{{"x", x}, {"grad_out", grad}, {"mean", each}, {"variance", each}};
  const Tensors targets{{"x", p}, {"target", shares({3, 4, 5}, "target")}, {"grad_out", grad}};
  return {{"norm1", {{"x", x}}, rows},
          {"stored_sum", {{"x", x}}, rows},
          {"var", {{"x", x}}, {{"dim", 1.0}, {"with_mean", 1.0}}},
          {"normalisation",
           {{"x", p}, {"gain", gain}, {"running_mean", each}, {"running_variance", each}},
           training},
          {"normalisation", fixed, rows},
          {"normalisation_input_gradient", saved, rows},
          {"normalisation_input_gradient", fixed, rows},
          {"normalisation_gain_gradient", saved, rows},
          {"normalisation_gain_gradient", fixed, rows},
          {"softmax_backward", {{"x", p}, {"grad_out", grad}}, rows},
          {"nll_loss", labelled, {{"ignore", 9.0}, {"with_total", 1.0}}},
          {"nll_loss", labelled, {{"ignore", 9.0}, {"reduction", "none"}}},
          {"nll_loss_backward", labelled_back, {{"ignore", 9.0}}},
          {"distance_loss", targets, huber},
          {"distance_loss_backward", targets, huber},
          {"probability_loss", targets, {{"reduction", "sum"}}},
          {"probability_loss_backward", targets},
          {"logit_loss", targets, {{"reduction", "none"}}}};
}

TEST(LayerRules, FindOnePartInTenThousandInAnyOutput) {
  for (const Call& call : layer_calls()) {
    const Tensors right = correctly_rounded(call);
    EXPECT_EQ(verdict_on(call, right), Verdict::exact) << call.operation;
    for (const auto& [name, tensor] : right) {
      Tensors spoilt = right;
      spoilt[name] = mapped(tensor, [](double value) { return value * 1.0001; });
      EXPECT_EQ(verdict_on(call, spoilt), Verdict::bug) << call.operation << " " << name;
    }
  }
}

Verdict verdict_on(const char* name, Arguments arguments, const std::vector<Tensor>& returned) {
  Results results;
  for (const Tensor& tensor : returned) {
    results.push_back({std::to_string(results.size()), Operand{tensor}});
  }
  const Examination found = examine({{.name = name}, std::move(arguments)}, results, {});
  EXPECT_EQ(found.basis, Basis::rule) << found.judgement.detail;
  return found.judgement.verdict;
}

// A layer norm in float32, with a variance from two passes or from E[x^2] - E[x]^2.
Verdict verdict_on_layer_norm(double offset, bool two_passes) {
  constexpr std::int64_t kWidth = 2000;
  const Tensor x = mapped(ordinary({1, kWidth}, "x"), [=](double value) { return value + offset; });
  const auto average = [](const Tensor& t) {
    return kFloat32.round(sum_in_lanes(t.values(), 4, kFloat32) / kWidth);
  };
  const double mean = average(x);
  const double centre = two_passes ? mean : 0;
  const double squares = average(mapped(x, [=](double v) { return (v - centre) * (v - centre); }));
  const double rstd =
      1 / std::sqrt(squares - (two_passes ? 0 : kFloat32.round(mean * mean)) + 1e-5);
  return verdict_on("aten::native_layer_norm",
                    {{"input", Operand{x}}, {"normalized_shape", List{kWidth}}, {"eps", 1e-5}},
                    {mapped(x, [=](double value) { return (value - mean) * rstd; }),
                     Tensor::of(Format::float32, {1, 1}, Vector{mean}),
                     Tensor::of(Format::float32, {1, 1}, Vector{rstd})});
}

TEST(LayerRules, FindTheTextbookVarianceOnlyWhereItDoesHarm) {
  for (const double offset : {0.0, 2.0, 300.0, 1000.0, 100000.0}) {
    EXPECT_LT(verdict_on_layer_norm(offset, true), Verdict::precision) << offset;
    EXPECT_EQ(verdict_on_layer_norm(offset, false) >= Verdict::precision, offset > 2) << offset;
  }
}

TEST(LayerRules, FindALogSoftmaxThatLargeLogitsSpoil) {
  const auto verdict = [](double logit) {
    const double logsumexp = kFloat32.round(logit + std::log(2));
    return verdict_on("aten::_log_softmax",
                      {{"self", Operand{Tensor::of(Format::float32, {2}, Vector(2, logit))}},
                       {"dim", std::int64_t{0}}},
                      {Tensor::of(Format::float32, {2}, Vector(2, logit - logsumexp))});
  };
  EXPECT_LT(verdict(100), Verdict::precision);
  EXPECT_EQ(verdict(1e6), Verdict::precision);
}

TEST(LayerRules, LetAnyEqualExtremeBePointedAtAndNoOther) {
  const Tensor x = Tensor::of(Format::float32, {1, 4}, Vector{1, 7, 3, 7});
  const auto verdict = [&](double value, double place) {
    return verdict_on("aten::max", {{"self", Operand{x}}, {"dim", std::int64_t{1}}},
                      {Tensor::of(Format::float32, {1}, Vector{value}),
                       Tensor::of(Format::int64, {1}, Vector{place})});
  };
  EXPECT_EQ(verdict(7, 1), Verdict::exact);
  EXPECT_EQ(verdict(7, 3), Verdict::exact);
  for (const double place : {2.0, 4.0, -1.0}) EXPECT_EQ(verdict(7, place), Verdict::bug);
  EXPECT_EQ(verdict(3, 1), Verdict::bug);
}

TEST(LayerRules, FindAWrongRunningSumOfIntegers) {
  const Tensor x = Tensor::of(Format::int8, {2, 2}, Vector{100, 2, 100, 4});
  const auto verdict = [&](double third) {
    return verdict_on("aten::cumsum", {{"self", Operand{x}}, {"dim", std::int64_t{0}}},
                      {Tensor::of(Format::int64, {2, 2}, Vector{100, 2, third, 6})});
  };
  EXPECT_EQ(verdict(200), Verdict::exact);
  EXPECT_EQ(verdict(-56), Verdict::bug);
}

}  // namespace
}  // namespace samebits
