// Simulated kernels are surveyed as a recording would, and their differences explained.
#include "diff/rounding.h"

#include <gmock/gmock.h>

#include <cmath>

#include "core/error.h"
#include "tests/verdict/kernels.h"
#include "trace/causes/survey.h"
#include "verdict/hardware/unit_product.h"

namespace samebits::diff {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// One machine, and the call that it made.
struct Machine {
  record::Heading heading{
      .machine = {
          {"architecture", "x86_64"}, {"cores", "8"}, {"cpu", "Intel Xeon"}, {"kernel", "6.1"}}};
  Description device{.hardware = {{"device", "cpu"}},
                     .libraries = {{"torch", "2.14.1"}, {"blas", "MKL 2024.2"}},
                     .switches = {{"isa", "avx512"}, {"threads", "8"}, {"mkldnn", "on"}}};
  Judgement judgement{.verdict = Verdict::rounding};
};

Difference explained(const Machine& a, const Machine& b) {
  const auto step_of = [](const Machine& machine) {
    using Devices = std::map<std::string, Description, std::less<>>;
    return record::Step{.calls = {{.operation = "aten::mm", .device = "cpu", .judgement = 0}},
                        .judgements = {machine.judgement},
                        .devices = std::make_shared<Devices>(Devices{{"cpu", machine.device}})};
  };
  const Both<record::Step> steps{step_of(a), step_of(b)};
  Difference difference;
  explain_rounding({MadeCall{&a.heading, &steps.front(), steps[0].calls.data()},
                    MadeCall{&b.heading, &steps.back(), steps[1].calls.data()}},
                   difference);
  return difference;
}

Difference between(const OperatorCall& call, const Rerun& a, const Rerun& b) {
  const auto surveyed = [&](const Rerun& kernel) {
    Machine machine;
    causes::Survey().measure(1, call, kernel(call),
                             {.rerun = kernel, .description = [] { return Description(); }},
                             machine.judgement);
    return machine;
  };
  return explained(surveyed(a), surveyed(b));
}

Operand bell(const Shape& shape, Format format = Format::float32, const char* device = "cpu") {
  return {drawn(Data::ordinary, format, shape, shape_text(shape)), device};
}

const Operand& operand_named(const OperatorCall& call, const char* name) {
  return std::get<Operand>(*find_value(call.arguments, name));
}

Results returned(const Shape& shape, const Vector& values) {
  return {{"0", Operand{Tensor::of(Format::float32, shape, values)}}};
}

OperatorCall product_call(std::int64_t size) {
  return {{"aten::mm"}, {{"self", bell({size, 40})}, {"mat2", bell({40, size})}}};
}

Rerun multiplying(std::size_t lanes, bool fused) {
  return [=](const OperatorCall& call) {
    const std::size_t size = operand_named(call, "self").tensor.extent(0);
    const Vector a = operand_named(call, "self").tensor.values();
    const Vector b = operand_named(call, "mat2").tensor.values();
    Vector out(size * size);
    for (std::size_t i = 0; i < out.size(); ++i) {
      std::array<float, 8> sums{};
      for (std::size_t k = 0; k < 40; ++k) {
        const auto x = static_cast<float>(a[(i / size * 40) + k]);
        const auto y = static_cast<float>(b[(k * size) + (i % size)]);
        float& sum = sums.at(k % lanes);
        sum = fused ? std::fma(x, y, sum) : sum + (x * y);
      }
      for (const float sum : sums) out[i] = kFloat32.round(out[i] + sum);
    }
    return returned({std::ssize(a) / 40, std::ssize(a) / 40}, out);
  };
}

TEST(Causes, OfProductsAreOrderOrFusingWithAModelOrWithout) {
  for (const std::int64_t size : {3, 330}) {
    const OperatorCall call = product_call(size);
    EXPECT_EQ(between(call, multiplying(4, true), multiplying(8, true)).cause, "order");
    EXPECT_EQ(between(call, multiplying(4, true), multiplying(4, false)).cause, "fma");
  }
  EXPECT_THAT(between(product_call(3), multiplying(4, true), multiplying(8, true)).detail,
              HasSubstr("4 lanes in A, 8 lanes in B"));
}

TEST(Causes, AreNotNamedWhereProbesShowNothing) {
  EXPECT_EQ(between(product_call(3), multiplying(4, true), multiplying(4, true)).cause, "");
  EXPECT_EQ(explained({}, {}).cause, "");
}

Rerun normalising(std::size_t lanes, double (*exp)(double)) {
  return [=](const OperatorCall& call) {
    Vector row = operand_named(call, "self").tensor.values();
    for (double& value : row) value = kFloat32.round(exp(value));
    const double sum = sum_in_lanes(row, lanes, kFloat32);
    for (double& value : row) value /= sum;
    return returned({std::ssize(row)}, row);
  };
}

TEST(Causes, OfSoftmaxAreItsFunctionOrItsSum) {
  const OperatorCall call{{"aten::_softmax"}, {{"self", bell({50})}, {"dim", std::int64_t{-1}}}};
  const auto near = [](double x) { return std::exp(x); };
  const auto rough = [](double x) { return std::exp(x) * (1 + (x * 0x1p-22)); };
  EXPECT_EQ(between(call, normalising(4, near), normalising(4, rough)).cause, "math-library");
  EXPECT_EQ(between(call, normalising(4, near), normalising(8, near)).cause, "order");
  // The sum is left only once the function has been ruled out.
  const Rerun refusing = [&](const OperatorCall& asked) {
    if (&asked != &call) throw Unsupported("no probes");
    return normalising(4, near)(asked);
  };
  EXPECT_EQ(between(call, refusing, refusing).cause, "");
}

TEST(Causes, OfUniformDrawsAreReplayed) {
  const OperatorCall call{{"aten::uniform_", "", {"self"}},
                          {{"self", bell({64})}, {"from", -0.3}, {"to", 0.3}}};
  const auto drawing = [](bool fused) -> Rerun {
    return [=](const OperatorCall&) {
      Random random("draws");
      Vector values(64);
      for (double& value : values) {
        const float unit = static_cast<float>(random.below(1 << 24)) * 0x1p-24F;
        value = fused ? std::fma(unit, 0.6F, -0.3F) : (unit * 0.6F) - 0.3F;
      }
      return Results{{"self", Operand{Tensor::of(Format::float32, {64}, values)}}};
    };
  };
  EXPECT_EQ(between(call, drawing(true), drawing(false)).cause, "fma");
  EXPECT_EQ(between(call, drawing(true), drawing(true)).cause, "");
}

TEST(Causes, OfAKernelThatDoesNotRepeatItselfAreAtomics) {
  const OperatorCall call{{"aten::index_add"}, {{"source", bell({500})}}};
  const auto adding = [](bool racing) -> Rerun {
    return [=, random = Random("race")](const OperatorCall& asked) mutable {
      Vector terms = operand_named(asked, "source").tensor.values();
      for (double& term : terms) term = kFloat32.round(term / 3);
      if (racing) random.shuffle(std::span(terms));
      return returned({}, {sum_in_lanes(terms, 1, kFloat32)});
    };
  };
  const Difference difference = between(call, adding(false), adding(true));
  EXPECT_EQ(difference.cause, "atomics");
  EXPECT_THAT(difference.remedy, HasSubstr("use_deterministic_algorithms"));
  EXPECT_EQ(between(call, adding(false), adding(false)).cause, "order");
}

TEST(Causes, OfAConvolutionThatRoundsIntegersAreItsTransforms) {
  const OperatorCall call{{"aten::convolution"}, {{"input", bell({64})}, {"weight", bell({2})}}};
  const auto convolving = [](double transform) -> Rerun {
    return [=](const OperatorCall& asked) {
      const Vector x = operand_named(asked, "input").tensor.values();
      const Vector w = operand_named(asked, "weight").tensor.values();
      Vector out(63);
      for (std::size_t i = 0; i < out.size(); ++i) {
        out[i] =
            kFloat32.round(((x[i] * w[0]) + (x[i + 1] * w[1]) + 1) / transform) * transform - 1;
      }
      return returned({63}, out);
    };
  };
  EXPECT_EQ(between(call, convolving(1), convolving(3)).cause, "fast-convolution");
}

TEST(Causes, OfProductsOnTwoSimulatedGpusAreTheirMatrixUnits) {
  const OperatorCall call{{"aten::mm"},
                          {{"self", bell({8, 64}, Format::float16, "cuda:0")},
                           {"mat2", bell({64, 8}, Format::float16, "cuda:0")}}};
  const auto on = [](std::string_view gpu) -> Rerun {
    return [=](const OperatorCall& asked) {
      const Call product{
          "matmul",
          {{"a", operand_named(asked, "self").tensor}, {"b", operand_named(asked, "mat2").tensor}}};
      return Results{
          {"0", Operand{run_on_unit(matrix_unit_named(gpu), product).at("out"), "cuda:0"}}};
    };
  };
  EXPECT_EQ(between(call, on("V100"), on("H100")).cause, "matrix-unit");
}

TEST(Remedies, OnOneProcessorRunBAsARan) {
  Machine a;
  a.heading.environment = {{"LD_PRELOAD", "my lib.so"}};
  Machine b;
  b.heading.environment = {{"ATEN_CPU_CAPABILITY", "avx2"}, {"MKL_CBWR", "AVX2"}};
  b.heading.machine["kernel"] = "6.8";
  b.device.switches = {{"isa", "avx2"}, {"threads", "2"}, {"mkldnn", "off"}};
  const Difference difference = explained(a, b);
  EXPECT_EQ(difference.figures.at("variables"),
            "env -u MKL_CBWR ATEN_CPU_CAPABILITY=avx512 LD_PRELOAD='my lib.so' OMP_NUM_THREADS=8");
  EXPECT_THAT(difference.remedy, AllOf(HasSubstr("B's command"), HasSubstr("enabled = True")));
  EXPECT_THAT(difference.detail, AllOf(HasSubstr("threads 8 -> 2"), Not(HasSubstr("6.8"))));
}

TEST(Remedies, TwoProcessorsMeetAtWhatBothCanDo) {
  Machine b;
  b.heading.machine["cpu"] = "AMD EPYC";
  b.heading.machine["cores"] = "2";
  b.device.switches["isa"] = "avx2";
  b.device.switches["threads"] = "2";
  const Difference difference = explained({}, b);
  EXPECT_EQ(difference.figures.at("variables"),
            "ATEN_CPU_CAPABILITY=avx2 MKL_CBWR=COMPATIBLE OMP_NUM_THREADS=2 "
            "ONEDNN_MAX_CPU_ISA=AVX2");
  EXPECT_THAT(difference.remedy, AllOf(HasSubstr("both commands"), HasSubstr("not certain")));
}

TEST(Remedies, SayWhenNoSettingDiffersOrNoneCanHelp) {
  EXPECT_THAT(explained({}, {}).remedy, HasSubstr("No recorded setting differs"));
  Machine b;
  b.device.libraries["blas"] = "OpenBLAS 0.3.30";
  EXPECT_THAT(explained({}, b).remedy, HasSubstr("(MKL 2024.2): no variable"));
  b.device.hardware["device"] = "cuda";
  EXPECT_THAT(explained({}, b).remedy, HasSubstr("No setting gives cpu and cuda the same bits"));
}

}  // namespace
}  // namespace samebits::diff
