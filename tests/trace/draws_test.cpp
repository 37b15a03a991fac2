// Sound and faulty generators, whose draws are handed to an audit as operators' results.
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "core/error.h"
#include "core/inputs.h"
#include "trace/examine.h"

namespace samebits {
namespace {

using testing::HasSubstr;
using Generator = std::function<double(std::size_t)>;

constexpr std::size_t kDrawn = 20000;

double unit_draw() {
  static Random random("draws");
  return random.unit();
}

// Box-Muller, with a radius from a uniform number of this many bits.
double normal_draw(int bits = 53) {
  const double uniform = std::ldexp(std::floor(std::ldexp(unit_draw(), bits)), -bits);
  return std::sqrt(-2 * std::log1p(-uniform)) * std::cos(2 * std::numbers::pi * unit_draw());
}

Operand drawn(const Generator& generator, std::size_t count = kDrawn,
              Format format = Format::float32) {
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = generator(i);
  return {Tensor::of(format, {std::ssize(values)}, values)};
}

Judgement judged_draws(const std::string& name, const Arguments& arguments,
                       const Results& results) {
  const Circumstances without_reruns{
      .rerun = [](const OperatorCall&) -> Results { throw Unsupported("no reruns"); },
      .description = [] { return Description(); }};
  const Examination found =
      examine({{.name = "aten::" + name, .random = true}, arguments}, results, without_reruns);
  EXPECT_EQ(found.basis, Basis::rule) << found.judgement.detail;
  return found.judgement;
}

// Empty if the draws pass.
std::string objection_to(const std::string& name, const Arguments& arguments,
                         const Operand& draws) {
  const Judgement judgement = judged_draws(name, arguments, {{"0", draws}});
  EXPECT_EQ(judgement.evidence, Evidence::estimate);
  return judgement.verdict == Verdict::rounding ? "" : judgement.detail;
}

TEST(AuditedDraws, MustHaveTheirParameters) {
  struct Law {
    const char* name;
    Arguments arguments;
    std::function<double(double)> draw;  // with one parameter times this
  };
  const auto exponential = [] { return -std::log1p(-unit_draw()); };
  const std::vector<Law> laws{
      {"uniform",
       {{"from", -2.0}, {"to", 3.0}},
       [](double k) { return -2 + (5 * k * unit_draw()); }},
      {"normal",
       {{"mean", 7.0}, {"std", 2.0}},
       [](double k) { return 7 + (2 * k * normal_draw()); }},
      {"bernoulli", {{"p", 0.6}}, [](double k) { return unit_draw() < 0.6 * k; }},
      {"exponential", {{"lambd", 4.0}}, [&](double k) { return k * exponential() / 4; }},
      {"log_normal",
       {{"mean", 1.0}, {"std", 0.5}},
       [](double k) { return std::exp(k + (normal_draw() / 2)); }},
      {"cauchy",
       {{"median", 5.0}, {"sigma", 1.0}},
       [](double k) { return (5 * k) + std::tan(std::numbers::pi * (unit_draw() - 0.5)); }},
      {"geometric",
       {{"p", 0.5}},
       [&](double k) { return std::ceil(k * exponential() / std::numbers::ln2); }},
      {"randint", {{"high", std::int64_t{100}}}, [](double k) {
         return std::floor(100 * k * unit_draw());
       }}};
  for (const Law& law : laws) {
    SCOPED_TRACE(law.name);
    for (const Format format : kFloatFormats) {
      const auto with = [&](double k) {
        return drawn([&](std::size_t) { return law.draw(k); }, kDrawn, format);
      };
      EXPECT_EQ(objection_to(law.name, law.arguments, with(1)), "");
      EXPECT_NE(objection_to(law.name, law.arguments, with(0.7)), "");
    }
  }
}

TEST(AuditedDraws, MustReachTheFarTails) {
  const auto of_bits = [](int bits) {
    return drawn([=](std::size_t) { return normal_draw(bits); }, 1 << 20, Format::float16);
  };
  EXPECT_EQ(objection_to("randn", {}, of_bits(24)), "");
  EXPECT_THAT(objection_to("randn", {}, of_bits(11)), HasSubstr("outside [-4, 4)"));
}

TEST(AuditedDraws, MustNotRepeatOrLeaveGaps) {
  const std::vector<double> half = drawn([](std::size_t) { return unit_draw(); }).tensor.values();
  EXPECT_THAT(
      objection_to("rand", {}, drawn([&](std::size_t i) { return half[i % kDrawn]; }, 2 * kDrawn)),
      HasSubstr("pairs 20000 apart"));
  const auto ending_in = [](double value) {
    constexpr std::size_t kSampled = 300007;
    return drawn([=](std::size_t i) { return i + 16 < kSampled ? unit_draw() : value; }, kSampled);
  };
  EXPECT_THAT(objection_to("rand", {}, ending_in(0)), HasSubstr("are zero"));
  EXPECT_THAT(objection_to("rand", {}, ending_in(1)), HasSubstr("element 299991"));
}

TEST(AuditedDraws, MustFollowTheirOwnElementsParameters) {
  const auto parameter = [](std::size_t i) { return i % 2 == 0 ? 0.25 : 0.75; };
  const auto poisson = [](double rate) {
    double count = 0;
    double left = unit_draw();
    while (left > std::exp(-rate)) {
      left *= unit_draw();
      ++count;
    }
    return count;
  };
  const std::vector<std::tuple<const char*, const char*, std::function<double(double)>>> laws{
      {"bernoulli", "self", [](double p) { return unit_draw() < p; }},
      {"normal", "std", [](double deviation) { return deviation * normal_draw(); }},
      {"poisson", "self", poisson}};
  for (const auto& [name, argument, draw] : laws) {
    SCOPED_TRACE(name);
    const Arguments arguments{{argument, drawn(parameter)}, {"mean", 0.0}};
    const auto shifted = [&, &law = draw](std::size_t shift) {
      return drawn([&](std::size_t i) { return law(parameter(i + shift)); });
    };
    EXPECT_EQ(objection_to(name, arguments, shifted(0)), "");
    EXPECT_NE(objection_to(name, arguments, shifted(1)), "");
  }
}

TEST(AuditedDraws, OfCategoriesMustFollowTheWeights) {
  const auto objection = [](const Generator& generator, std::size_t count, bool replacement) {
    return objection_to("multinomial",
                        {{"self", drawn([](std::size_t i) { return i; }, 3)},
                         {"num_samples", static_cast<std::int64_t>(count)},
                         {"replacement", replacement}},
                        drawn(generator, count, Format::int64));
  };
  EXPECT_EQ(objection([](std::size_t) { return unit_draw() < 1.0 / 3 ? 1 : 2; }, kDrawn, true), "");
  EXPECT_NE(objection([](std::size_t) { return unit_draw() < 0.4 ? 1 : 2; }, kDrawn, true), "");
  EXPECT_EQ(objection([](std::size_t i) { return 2 - i; }, 3, false), "");
  EXPECT_THAT(objection([](std::size_t i) { return i; }, 2, false), HasSubstr("weight zero"));
  EXPECT_THAT(objection([](std::size_t) { return 1; }, 2, false), HasSubstr("drawn before"));
}

TEST(AuditedDraws, OfAPermutationMustBeShuffledAndDistinct) {
  std::vector<double> order(kDrawn);
  std::iota(order.begin(), order.end(), 0);
  const auto objection = [&] {
    return objection_to("randperm", {}, drawn([&](std::size_t i) { return order[i]; }));
  };
  EXPECT_NE(objection(), "");
  Random("order").shuffle(std::span(order));
  EXPECT_EQ(objection(), "");
  order.back() = order.front();
  EXPECT_THAT(objection(), HasSubstr("no permutation"));
}

TEST(AuditedDropout, MustKeepItsShareAndScaleIt) {
  const auto verdict = [](double keep, double scale) {
    const Operand mask =
        drawn([&](std::size_t) { return unit_draw() < keep; }, kDrawn, Format::boolean);
    const std::vector<double> kept = mask.tensor.values();
    return judged_draws(
               "native_dropout", {{"input", drawn([](std::size_t) { return 3; })}, {"p", 0.25}},
               {{"0", drawn([&](std::size_t i) { return 3 * scale * kept[i]; })}, {"1", mask}})
        .verdict;
  };
  EXPECT_EQ(verdict(0.75, 1 / 0.75), Verdict::rounding);
  EXPECT_EQ(verdict(0.7, 1 / 0.75), Verdict::bug);
  EXPECT_EQ(verdict(0.75, 1.25), Verdict::bug);
}

}  // namespace
}  // namespace samebits
