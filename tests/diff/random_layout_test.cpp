// Made-up traces of CUDA devices.
#include "diff/random_layout.h"

#include <gmock/gmock.h>

#include "record/simulated_gpu.h"

namespace samebits::diff {
namespace {

// One side's random call.
struct Drawer {
  record::Text device = "cuda:0";
  std::string multiprocessors = "80";
  std::string simulated_gpu;
  record::Text operation = "aten::native_dropout";
  record::Text within = "aten::dropout";
  record::Text form = "float32 1000x1000";
  std::uint64_t arguments = 1;
  record::Draw draw{.generator = "torch cuda:0", .before = 1, .after = 2};
  std::uint64_t drawn = 1;
  std::uint64_t cpu_state = 1;
  record::Seeding seeding = record::Seeding::seeded;

  [[nodiscard]] record::Step step() const {
    using Devices = std::map<std::string, Description, std::less<>>;
    const Facts hardware{{"multiprocessors", multiprocessors},
                         {"threads_per_multiprocessor", "2048"}};
    const auto generator = [&](record::Text name) {
      return record::Item{.role = record::Role::generator,
                          .name = name,
                          .before = record::Reading{.hash = cpu_state},
                          .seeding = seeding};
    };
    return {.calls = {{.operation = operation,
                       .within = within,
                       .device = device,
                       .arguments = arguments,
                       .output_count = 1,
                       .draw = draw}},
            .tensors = {{.hash = drawn, .form = form}},
            .items = {generator("torch"), generator(draw.generator)},
            .devices = std::make_shared<Devices>(Devices{{std::string(device), {hardware}}})};
  }
};

class RandomLayout : public testing::Test {
 protected:
  // Nothing if the devices do not explain it.
  [[nodiscard]] std::optional<Difference> explanation() const {
    const Both<record::Heading> headings{record::Heading{.simulated_gpu = a.simulated_gpu},
                                         record::Heading{.simulated_gpu = b.simulated_gpu}};
    const Both<record::Step> steps{a.step(), b.step()};
    Difference difference;
    const bool is_layout =
        explain_layout({MadeCall{&headings.front(), &steps.front(), steps[0].calls.data()},
                        MadeCall{&headings.back(), &steps.back(), steps[1].calls.data()}},
                       difference);
    return is_layout ? std::optional(difference) : std::nullopt;
  }

  [[nodiscard]] std::string element() const { return explanation().value().figures.at("element"); }

  void put_b_on_the_cpu() {
    b.device = "cpu";
    b.operation = "aten::bernoulli_.float";
    b.draw = {.generator = "torch", .before = 7, .after = 8};
  }

  Drawer a;
  Drawer b{.multiprocessors = "30", .drawn = 2};
};

TEST_F(RandomLayout, NamesTheElementAtWhichTwoGpusPart) {
  const Difference found = explanation().value();
  EXPECT_EQ(found.verdict, Verdict::state);
  EXPECT_EQ(found.cause, "rng-layout");
  EXPECT_THAT(found.detail, testing::HasSubstr("A's GPU has 80 multiprocessors of 2,048 threads"));
  EXPECT_THAT(found.detail, testing::HasSubstr("element 245,760 of 1,000,000"));
  EXPECT_THAT(found.detail, testing::EndsWith("hardware, not a mistake."));
  EXPECT_THAT(found.remedy, testing::HasSubstr("draw the mask on the CPU"));
}

TEST_F(RandomLayout, FollowsTheKernelsWidth) {
  a.form = b.form = "bfloat16 1000x1000";
  EXPECT_EQ(element(), "491520");
  a.form = b.form = "float32 999x1001";
  EXPECT_EQ(element(), "61440");
  a.form = b.form = "float32 1000x1000";
  a.operation = b.operation = "aten::normal_";
  EXPECT_EQ(element(), "61440");
}

TEST_F(RandomLayout, HoldsASimulatedGpuAgainstARealOne) {
  b = {.device = "cpu", .simulated_gpu = "a2", .drawn = 2};
  b.draw.generator = record::kSimulatedGenerator;
  EXPECT_EQ(element(), "61440");
  EXPECT_THAT(explanation()->detail, testing::HasSubstr("B's simulated GPU has 10 multi"));
}

TEST_F(RandomLayout, ExplainsEqualMasksThatLeaveDifferentOffsets) {
  a.form = b.form = "float16 300000";
  b.drawn = a.drawn;
  EXPECT_FALSE(explanation());
  b.draw.after = 3;
  EXPECT_THAT(explanation().value().detail, testing::HasSubstr("later ones differ"));
}

TEST_F(RandomLayout, DoesNotExplainWhatTheGridsCannot) {
  const Drawer sound = b;
  const auto explains_with = [&](auto member, auto value) {
    b = sound;
    b.*member = value;
    return explanation().has_value();
  };
  EXPECT_FALSE(explains_with(&Drawer::multiprocessors, "80"));
  EXPECT_FALSE(explains_with(&Drawer::multiprocessors, "unknown"));
  EXPECT_FALSE(explains_with(&Drawer::draw, record::Draw{"torch cuda:0", 5, 6}));
  EXPECT_FALSE(explains_with(&Drawer::arguments, 2));
  EXPECT_FALSE(explains_with(&Drawer::form, "float32 1000x1001"));
  a.form = "float32 30x2048";
  EXPECT_FALSE(explains_with(&Drawer::form, a.form));
  a = {.operation = "aten::_scaled_dot_product_flash_attention"};
  EXPECT_FALSE(explains_with(&Drawer::operation, a.operation));
}

TEST_F(RandomLayout, ExplainsTheCpuAgainstAGpuOnlyUnderOneSeed) {
  put_b_on_the_cpu();
  EXPECT_THAT(explanation().value().detail, testing::StartsWith("A draws these numbers on a GPU"));
  b.cpu_state = 2;
  EXPECT_FALSE(explanation());
  b.cpu_state = a.cpu_state;
  a.seeding = record::Seeding::none;
  EXPECT_FALSE(explanation());
}

TEST_F(RandomLayout, NeverExplainsTwoCpus) {
  put_b_on_the_cpu();
  a = b;
  a.drawn = 1;
  EXPECT_FALSE(explanation());
}

}  // namespace
}  // namespace samebits::diff
