// Steps that are worked out here, rightly and wrongly, and handed to an audit as operators' calls.
#include <gtest/gtest.h>

#include <cmath>

#include "core/error.h"
#include "core/inputs.h"
#include "trace/examine.h"

namespace samebits {
namespace {

constexpr std::size_t kWeights = 37;

Operand weights_of(Format format, const std::vector<double>& values) {
  return {Tensor::of(format, {std::ssize(values)}, values)};
}

Value listed(Format format, const std::vector<double>& values) {
  return List{weights_of(format, values)};
}

std::vector<double> bell_values(const char* name, Format format) {
  Random random(name);
  std::vector<double> values(kWeights);
  for (double& value : values) value = grid_of(format).round(random.bell());
  return values;
}

Judgement judged_step(const char* name, Arguments arguments, const Results& results) {
  const Circumstances without_reruns{
      .rerun = [](const OperatorCall&) -> Results { throw Unsupported("no reruns"); },
      .description = [] { return Description(); }};
  const Examination found =
      examine({{.name = name}, std::move(arguments)}, results, without_reruns);
  EXPECT_EQ(found.basis, Basis::rule) << found.judgement.detail;
  return found.judgement;
}

struct SgdKernel {
  double lr = 0.25;
  double momentum = 0.9;
  double dampening = 0.3;
  double decay = 0.2;
  double divisor = -3;  // the gradients' scale, negated to maximize
  bool nesterov = true;
  bool first = false;
};

// The call is always that of the default kernel. This one stores each intermediate.
Verdict sgd_verdict(Format format, const SgdKernel& kernel) {
  const auto r = [grid = grid_of(format)](double x) { return grid.round(x); };
  std::vector<double> p = bell_values("p", format);
  std::vector<double> g = bell_values("g", format);
  std::vector<double> m = bell_values("m", format);
  const Arguments arguments{{"self", listed(format, p)},
                            {"grads", listed(format, g)},
                            {"momentum_buffer_list", listed(format, m)},
                            {"weight_decay", 0.2},
                            {"momentum", 0.9},
                            {"lr", 0.25},
                            {"dampening", 0.3},
                            {"nesterov", true},
                            {"maximize", true},
                            {"is_first_step", false},
                            {"grad_scale", weights_of(Format::float32, {3})}};
  for (std::size_t i = 0; i < kWeights; ++i) {
    const double d = r(r(g[i] / kernel.divisor) + r(r(kernel.decay) * p[i]));
    g[i] /= 3;
    m[i] = kernel.first ? d : r(r(r(kernel.momentum) * m[i]) + r(r(1 - kernel.dampening) * d));
    p[i] -= r(r(kernel.lr) * (kernel.nesterov ? r(d + r(r(kernel.momentum) * m[i])) : m[i]));
  }
  return judged_step("aten::_fused_sgd_", arguments,
                     {{"self", listed(format, p)},
                      {"grads", listed(format, g)},
                      {"momentum_buffer_list", listed(format, m)}})
      .verdict;
}

TEST(SgdStep, MayStoreEachIntermediateButNotMistakeAnOption) {
  for (const Format format : kFloatFormats) {
    SCOPED_TRACE(name_of(format));
    EXPECT_EQ(sgd_verdict(format, {}), Verdict::rounding);
    for (const SgdKernel& kernel : std::initializer_list<SgdKernel>{{.lr = 0},
                                                                    {.momentum = 0.8},
                                                                    {.dampening = 0},
                                                                    {.decay = 0},
                                                                    {.divisor = 3},
                                                                    {.divisor = -1},
                                                                    {.nesterov = false},
                                                                    {.first = true}}) {
      EXPECT_EQ(sgd_verdict(format, kernel), Verdict::bug);
    }
  }
  EXPECT_EQ(sgd_verdict(Format::float32, {.lr = 0.25 * (1 + 1e-5)}), Verdict::bug);
}

Verdict adagrad_verdict(double steps_before, double eps) {
  const Format format = Format::float32;
  const std::vector<double> g = bell_values("g", format);
  std::vector<double> p(kWeights);
  std::vector<double> v(kWeights, 0.5);
  const Arguments arguments{{"self", listed(format, p)},
                            {"grads", listed(format, g)},
                            {"state_sums", listed(format, v)},
                            {"state_steps", listed(format, {4})},
                            {"lr", 0.1},
                            {"lr_decay", 0.01},
                            {"eps", 1e-4}};
  for (std::size_t i = 0; i < kWeights; ++i) {
    v[i] += g[i] * g[i];
    p[i] -= 0.1 / (1 + (steps_before * 0.01)) * g[i] / (std::sqrt(v[i]) + eps);
  }
  return judged_step("aten::_fused_adagrad_", arguments,
                     {{"self", listed(format, p)}, {"state_sums", listed(format, v)}})
      .verdict;
}

TEST(AdagradStep, MustCountItsStepsAndAddEpsilon) {
  EXPECT_LE(adagrad_verdict(3, 1e-4), Verdict::rounding);
  EXPECT_EQ(adagrad_verdict(4, 1e-4), Verdict::bug);
  EXPECT_EQ(adagrad_verdict(3, 0), Verdict::bug);
}

// The first step from zero, with betas of one half and a rate of one eighth, to maximize.
Judgement first_adam_step(Format format, double g, double p, double count) {
  const auto one = [&](double value) { return weights_of(format, {value}); };
  return judged_step("torch.optim.Adam",
                     {{"param", one(0)},
                      {"grad", one(g)},
                      {"exp_avg", one(0)},
                      {"exp_avg_sq", one(0)},
                      {"step", one(0)},
                      {"lr", 0.125},
                      {"beta1", 0.5},
                      {"beta2", 0.5},
                      {"eps", 0.0},
                      {"maximize", true}},
                     {{"param", one(p)},
                      {"exp_avg", one(-g / 2)},
                      {"exp_avg_sq", one(g * g / 2)},
                      {"step", one(count)}});
}

TEST(AdamStep, MustMaximizeAndCount) {
  EXPECT_EQ(first_adam_step(Format::float32, 4, 0.125, 1).verdict, Verdict::exact);
  EXPECT_EQ(first_adam_step(Format::float32, 4, -0.125, 1).verdict, Verdict::bug);
  EXPECT_EQ(first_adam_step(Format::float32, 4, 0.125, 0).verdict, Verdict::bug);
}

TEST(AdamStep, ThatIsLostToAnOverflowingMomentIsAnEarlyOverflow) {
  EXPECT_EQ(first_adam_step(Format::float16, 1024, 0, 1).cause, "early-overflow");
  EXPECT_EQ(first_adam_step(Format::float16, 4, 0, 1).verdict, Verdict::bug);
}

TEST(SkippedStep, MustChangeNothing) {
  const auto after = [](double last) {
    return judged_step("aten::_fused_adam_",
                       {{"self", listed(Format::float32, {NAN, 2})},
                        {"found_inf", weights_of(Format::float32, {1})}},
                       {{"self", listed(Format::float32, {NAN, last})}});
  };
  EXPECT_EQ(after(2).verdict, Verdict::exact);
  EXPECT_EQ(after(3).verdict, Verdict::bug);
  EXPECT_EQ(after(3).worst->index, 1);
}

TEST(SkippedStep, MustLeaveNoMomentumIfItIsTheFirst) {
  const auto verdict = [](double held, bool first) {
    const Value buffers = listed(Format::float32, {0, held});
    return judged_step("aten::_fused_sgd_",
                       {{"momentum_buffer_list", buffers},
                        {"is_first_step", first},
                        {"found_inf", weights_of(Format::float32, {1})}},
                       {{"momentum_buffer_list", buffers}})
        .verdict;
  };
  EXPECT_EQ(verdict(7, false), Verdict::exact);
  EXPECT_EQ(verdict(0, true), Verdict::exact);
  EXPECT_EQ(verdict(7, true), Verdict::bug);
}

TEST(Unscaling, MustScaleAndReportAnInfinity) {
  const auto after = [](double given, double scaled, double flag) {
    return judged_step("aten::_amp_foreach_non_finite_check_and_unscale_",
                       {{"self", listed(Format::float32, {given})},
                        {"found_inf", weights_of(Format::float32, {0})},
                        {"inv_scale", weights_of(Format::float32, {0.25})}},
                       {{"self", listed(Format::float32, {scaled})},
                        {"found_inf", weights_of(Format::float32, {flag})}})
        .verdict;
  };
  EXPECT_EQ(after(8, 2, 0), Verdict::exact);
  EXPECT_EQ(after(INFINITY, INFINITY, 1), Verdict::exact);
  EXPECT_EQ(after(8, 8, 0), Verdict::bug);
  EXPECT_EQ(after(8, 2, 1), Verdict::bug);
  EXPECT_EQ(after(INFINITY, INFINITY, 0), Verdict::bug);
}

}  // namespace
}  // namespace samebits
