// Attention's rules against a plain float32 kernel, sound or with a fault, under the names of
// PyTorch's operators. No GPU runs here: CUDA's operators are simulated by the same kernel.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "tests/verdict/kernels.h"
#include "trace/examine.h"

namespace samebits {
namespace {

constexpr std::size_t kHeads = 4;
constexpr std::size_t kKeyHeads = 2;
constexpr std::size_t kQueries = 70;
constexpr std::size_t kKeys = 80;
constexpr std::size_t kDepth = 8;

enum class Slip : std::uint8_t { none, scale, last_key, heads, coarse_weights, statistic, mean };

struct Toy {
  Format format = Format::float32;
  Slip slip = Slip::none;
  std::size_t lead = 0;  // a query sees so many keys beyond its own position

  [[nodiscard]] Tensor tensor(std::size_t heads, std::size_t rows, const Vector& values) const {
    return Tensor::of(format, {1, std::int64_t(heads), std::int64_t(rows), kDepth}, values);
  }
  [[nodiscard]] Vector draw(const char* name, std::size_t rows) const {
    return drawn(Data::ordinary, format, {std::int64_t(rows * kDepth)}, name).values();
  }

  Vector q = draw("q", kHeads* kQueries);
  Vector k = draw("k", kKeyHeads* kKeys);
  Vector v = draw("v", kKeyHeads* kKeys);
  Vector grad = draw("grad", kHeads* kQueries);
  Vector out = Vector(q.size());
  Vector statistic = Vector(kHeads * kQueries);
  Vector dq = Vector(q.size());
  Vector dk = Vector(k.size());
  Vector dv = Vector(k.size());

  static float dot(const Vector& a, std::size_t i, const Vector& b, std::size_t j) {
    float sum = 0;
    for (std::size_t d = 0; d < kDepth; ++d)
      sum += float(a[(i * kDepth) + d] * b[(j * kDepth) + d]);
    return sum;
  }
  static void add(Vector& to, std::size_t i, double factor, const Vector& from, std::size_t j) {
    for (std::size_t d = 0; d < kDepth; ++d) {
      to[(i * kDepth) + d] = float(to[(i * kDepth) + d] + (factor * from[(j * kDepth) + d]));
    }
  }

  void run_query(std::size_t i) {
    const float scale = slip == Slip::scale ? 0.354F : 1 / std::sqrt(float{kDepth});
    const std::size_t head = i / kQueries;
    const std::size_t first = (slip == Slip::heads ? head % kKeyHeads : head / 2) * kKeys;
    const bool loses = slip == Slip::last_key && i % kQueries == 64;
    std::vector<float> weights((i % kQueries) + lead + (loses ? 0 : 1));
    for (std::size_t j = 0; j < weights.size(); ++j) weights[j] = scale * dot(q, i, k, first + j);
    const float shift = std::ranges::max(weights);
    for (float& weight : weights) weight = std::exp(weight - shift);
    const float z = std::accumulate(weights.begin(), weights.end(), 0.0F);
    statistic[i] = (slip == Slip::statistic ? 0 : shift) + std::log(z);
    const Grid grid = grid_of(slip == Slip::coarse_weights ? Format::float16 : format);
    for (std::size_t j = 0; j < weights.size(); ++j)
      add(out, i, grid.round(weights[j] / z), v, first + j);
    for (double& value : std::span(out).subspan(i * kDepth, kDepth))
      value = grid_of(format).round(value);
    const float mean = slip == Slip::mean ? 0 : dot(grad, i, out, i);
    for (std::size_t j = 0; j < weights.size(); ++j) {
      const double ds = grid.round(weights[j] / z * (dot(grad, i, v, first + j) - mean)) * scale;
      add(dq, i, ds, k, first + j);
      add(dk, first + j, ds, q, i);
      add(dv, first + j, grid.round(weights[j] / z), grad, i);
    }
  }

  // The verdicts of the forward and the backward pass.
  std::pair<Verdict, Verdict> judged(const std::string& kernel, double dropout = 0) {
    for (std::size_t i = 0; i < statistic.size(); ++i) run_query(i);
    const auto by_query = [&](const Vector& x) { return Operand{tensor(kHeads, kQueries, x)}; };
    const auto by_key = [&](const Vector& x) { return Operand{tensor(kKeyHeads, kKeys, x)}; };
    const Operand saved{Tensor::of(Format::float32, {1, kHeads, kQueries}, statistic)};
    OperatorCall call{{.name = "aten::_scaled_dot_product_" + kernel},
                      {{"query", by_query(q)},
                       {"key", by_key(k)},
                       {"value", by_key(v)},
                       {"dropout_p", dropout},
                       {"is_causal", true}}};
    const Examination forward = examine(call, {{"0", by_query(out)}, {"1", saved}}, {});
    call.op.name += "_backward";
    const char* grad_name = kernel == "efficient_attention" ? "grad_out_" : "grad_out";
    call.arguments.insert(
        call.arguments.end(),
        {{grad_name, by_query(grad)}, {"out", by_query(out)}, {"logsumexp", saved}});
    const Examination backward =
        examine(call, {{"0", by_query(dq)}, {"1", by_key(dk)}, {"2", by_key(dv)}}, {});
    return {forward.judgement.verdict, backward.judgement.verdict};
  }
};

constexpr const char* kOnCpu = "flash_attention_for_cpu";
constexpr std::pair kBothLegal{Verdict::rounding, Verdict::rounding};

TEST(Attention, ASoundKernelIsRounding) {
  for (const Format format : {Format::float32, Format::bfloat16, Format::float16}) {
    for (const char* kernel : {kOnCpu, "efficient_attention", "cudnn_attention"}) {
      EXPECT_EQ(Toy{format}.judged(kernel), kBothLegal) << name_of(format) << " " << kernel;
    }
  }
}

TEST(Attention, FaultsAreFoundInBothPasses) {
  for (const Slip slip : {Slip::scale, Slip::last_key, Slip::heads, Slip::coarse_weights}) {
    const auto [forward, backward] = Toy{.slip = slip}.judged(kOnCpu);
    EXPECT_GE(forward, Verdict::precision) << int(slip);
    EXPECT_GE(backward, Verdict::precision) << int(slip);
  }
  EXPECT_GE((Toy{Format::bfloat16, Slip::last_key}.judged(kOnCpu).first), Verdict::precision);
  EXPECT_EQ(Toy{.slip = Slip::statistic}.judged(kOnCpu).first, Verdict::bug);
  EXPECT_EQ(Toy{.slip = Slip::mean}.judged(kOnCpu), std::pair(Verdict::rounding, Verdict::bug));
}

TEST(Attention, OnlyCudasFlashKernelAlignsACausalMaskAtTheEnd) {
  EXPECT_EQ(Toy{.lead = kKeys - kQueries}.judged("flash_attention"), kBothLegal);
  EXPECT_EQ(Toy{.lead = kKeys - kQueries}.judged(kOnCpu).first, Verdict::bug);
}

TEST(Attention, DropoutLeavesOnlyTheStatisticToJudge) {
  EXPECT_EQ(Toy{}.judged("cudnn_attention", 0.1), std::pair(Verdict::unproven, Verdict::unproven));
  EXPECT_EQ(Toy{.slip = Slip::statistic}.judged("cudnn_attention", 0.1).first, Verdict::bug);
}

}  // namespace
}  // namespace samebits
