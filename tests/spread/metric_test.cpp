#include "spread/metric.h"

#include <gtest/gtest.h>

#include <cmath>

#include "core/error.h"

namespace samebits::spread {
namespace {

std::optional<double> found(const std::string& metric, std::string_view output) {
  const std::optional<Figure> figure = Metric(metric).last_in(output);
  return figure ? std::optional(figure->value) : std::nullopt;
}

TEST(Metric, ReadsTheUsualWaysToPrint) {
  for (const char* output :
       {"accuracy: 91.5%",
        "Accuracy=91.5",
        "│ test_accuracy │ 91.5 │",
        "accuracy score: 91.5",
        "accuracy 80\nAccuracy after 3 epochs: 91.5",
        "ACCURACY 91.5 %\r\n",
        "test accuracy is 91.5.",
        R"({"loss": 3, "accuracy": 91.5, "epoch": 2})",
        "{'accuracy': np.float64(91.5)}",
        "accuracy tensor(91.5000, device='cuda:0')",
        "accuracy tf.Tensor(91.5, shape=())",
        "Accuracy (%): 91.5",
        "accuracy -> 9.15e+01",
        "eval/accuracy\t91.5",
        "test_accuracy=91.5",
        "\x1b[1maccuracy\x1b[0m: \x1b[32m91.5\x1b[0m",
        "accuracy=12.0\raccuracy=91.5",
        "Accuracy: 9150/10000 (91.5%)",
        "Accuracy of the network on 10000 images: 91.5 %",
        "accuracy: 80\naccuracy: 91.5\nsaved accuracy.png, accuracy-3.csv and accuracy2 7",
        "accuracy: 91.5 - val_accuracy: 88.0 - inaccuracy: 8.5",
        "accuracy 91.5 \xff\xfe"}) {
    EXPECT_EQ(found("accuracy", output), 91.5) << output;
  }
  EXPECT_EQ(found("Acc@1", " * Acc@1 76.1 Acc@5 92.9"), 76.1);
  EXPECT_EQ(found("reward:", "reward: -1,204.5, steps 3"), -1204.5);
  EXPECT_EQ(found("val_loss", "loss: 1 - val_loss: .25"), 0.25);
  EXPECT_EQ(found("error (%)", "Error (%) = 4"), 4);
}

TEST(Metric, FindsNothingWhereThereIsNothing) {
  for (const char* output :
       {"", "accuracy", "accuracy:\n3", "accuracy: infinite", "acc 3", "accuracy so far | 3",
        "accuracy improved, epoch: 3", "accuracy: [1, 2]"}) {
    EXPECT_EQ(found("accuracy", output), std::nullopt) << output;
  }
  EXPECT_FALSE(Metric::loss().last_in("loss scale: 1024"));
}

TEST(Metric, DoesNotFallBackFromAFigureThatIsNotFinite) {
  EXPECT_TRUE(std::isnan(*found("loss", "loss 0.5\nloss NaN")));
  EXPECT_EQ(found("loss", "loss 0.5\nloss: -inf"), -HUGE_VAL);
}

TEST(Metric, KnowsTheLastDigit) {
  for (const auto& [output, unit] :
       {std::pair("x 91.50%", 0.01), std::pair("x 92", 1.0), std::pair("x 1.25e-3", 1e-5)}) {
    EXPECT_EQ(Metric("x").last_in(output)->resolution, unit) << output;
  }
}

TEST(Metric, TakesRegularExpressions) {
  const std::string output = "top1 70.5% top5 90.25%\ntop1 71.5% top5 91.25%\ndone";
  EXPECT_EQ(found(R"(top1.*?([\d.]+)%)", output), 71.5);
  EXPECT_EQ(found(R"((\d+\.\d+)%)", output), 91.25);
  EXPECT_EQ(found(R"(^top1 \S+)", output), 71.5);
  EXPECT_EQ(found(R"(top9 (\S+)|top5 (\S+)$)", output), 91.25);
  EXPECT_EQ(found(R"((done))", output), std::nullopt);
  EXPECT_THROW(Metric("acc ([0-9"), Error);
  EXPECT_THROW(Metric(""), Error);
}

TEST(Metric, ReadsLongLinesWhole) {
  const std::string filler(300'000, 'x');
  EXPECT_EQ(found(R"(^x*z|=(\d+))", "y=1\n" + filler + "y=7"), 7);
  for (std::size_t start = 1015; start < 3080; start += start % 1024 == 5 ? 1010 : 1) {
    const std::string line = filler.substr(0, start) + "123.456%" + filler.substr(0, 3000);
    EXPECT_EQ(found(R"(([\d.]+))", line), 123.456) << start;
  }
}

}  // namespace
}  // namespace samebits::spread
