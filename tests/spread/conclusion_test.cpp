#include "spread/conclusion.h"

#include <gmock/gmock.h>

#include <sstream>

namespace samebits::spread {
namespace {

using testing::HasSubstr;

Figure typed(std::string_view text) { return take_figure(text).value(); }

// The first figure is the unnudged runs'. Their last losses lie `loss_gap` apart.
Reruns printing(const std::vector<std::string>& figures, std::string_view against,
                double loss_gap = 0) {
  Reruns reruns{.metric = "accuracy", .printed = true, .against = typed(against)};
  double loss = 0.25;
  for (const std::string& text : figures) {
    spread::Run run{.figure = typed(text), .tally = {.only_float64 = false}};
    run.tally.add_loss(Format::float32, loss);
    loss += loss_gap;
    if (reruns.unnudged.empty()) {
      reruns.unnudged = {run, run};
    } else {
      reruns.nudged.push_back(run);
    }
  }
  return reruns;
}

std::optional<Standing> against_ties(const std::string& figure, std::string_view against,
                                     double loss_gap = 0) {
  return conclude(printing(std::vector(9, figure), against, loss_gap)).standing;
}

std::optional<Standing> against_loss(double loss, Format format, std::string_view against) {
  spread::Run run{.figure = {.value = loss}, .tally = {.only_float64 = format == Format::float64}};
  run.tally.add_loss(format, 2);
  run.tally.add_loss(format, loss);
  return conclude({.unnudged = {run, run}, .nudged = {run, run}, .against = typed(against)})
      .standing;
}

const std::vector<std::string> kChaotic{"91.5", "90.9", "91.8", "92.1", "91.1",
                                        "91.4", "90.6", "91.9", "91.3"};

TEST(Conclusion, CallsOnlyAUsualFigureRounding) {
  const Conclusion usual = conclude(printing(kChaotic, "90.0", 0.01));
  EXPECT_EQ(usual.verdict, Verdict::rounding);
  EXPECT_EQ(usual.summary.count, 9);
  EXPECT_FALSE(usual.fails(true));
  for (const char* figure : {"88.0", "95", "nan"}) {
    const Conclusion unusual = conclude(printing(kChaotic, figure, 0.01));
    EXPECT_EQ(unusual.verdict, Verdict::unproven);
    EXPECT_TRUE(unusual.fails(false)) << figure;
  }
}

TEST(Conclusion, DoesNotCallAScriptsOwnVarietyRounding) {
  Reruns reruns = printing(kChaotic, "91.0", 0.01);
  reruns.unnudged[1].tally.add_loss(Format::float32, 0.3);  // though the figures are equal
  const Conclusion conclusion = conclude(reruns);
  EXPECT_EQ(conclusion.verdict, Verdict::unproven);
  EXPECT_FALSE(conclusion.fails(false));
  EXPECT_TRUE(conclusion.fails(true));
  EXPECT_THAT(spread_text(conclusion, {}), HasSubstr("unseeded"));
}

TEST(Conclusion, AllowsForPrintedDigitsWhenTheSpreadIsZero) {
  EXPECT_EQ(against_ties("91.5", "91.5"), Standing::usual);
  EXPECT_EQ(against_ties("91.5", "91.4"), Standing::usual);
  EXPECT_EQ(against_ties("91.5", "91.3"), Standing::unusual);
  EXPECT_EQ(against_ties("0.9", "0.8"), Standing::too_few_digits);
  EXPECT_EQ(against_ties("0.9", "0.7"), Standing::unusual);
  EXPECT_EQ(against_ties("0.0000", "0.0001"), Standing::too_few_digits);
  EXPECT_EQ(against_ties("0.915", "0.9"), Standing::unusual);
  EXPECT_EQ(against_ties("0.915", "91.5%"), Standing::usual);
}

TEST(Conclusion, AllowsForOneSampleOnlyIfTheRunsParted) {
  EXPECT_EQ(against_ties("0.9150", "0.9100", 0.01), Standing::one_sample);
  EXPECT_EQ(against_ties("100.00", "98.00", 0.01), Standing::one_sample);
  EXPECT_EQ(against_ties("0.9150", "0.9000", 0.01), Standing::unusual);
  EXPECT_EQ(against_ties("100.00", "50.00", 0.01), Standing::unusual);
  EXPECT_EQ(against_ties("0.9150", "0.9100", 1e-8), Standing::unusual);
}

TEST(Conclusion, AllowsForTheLossesOwnRounding) {
  EXPECT_EQ(against_loss(0.35123456, Format::float32, "0.35123499"), Standing::usual);
  EXPECT_EQ(against_loss(0.35123456, Format::float32, "0.351"), Standing::usual);
  EXPECT_EQ(against_loss(0.35123456, Format::float32, "0.4"), Standing::too_few_digits);
  EXPECT_EQ(against_loss(0.35123456, Format::float32, "0.3520"), Standing::unusual);
  EXPECT_EQ(against_loss(0.35123456, Format::float64, "0.35123499"), Standing::unusual);
  EXPECT_EQ(against_loss(0.3515625, Format::bfloat16, "0.353515625"), Standing::usual);
  EXPECT_EQ(against_loss(0, Format::float32, "3.1e-9"), Standing::usual);
  EXPECT_EQ(against_loss(0, Format::float32, "3.1e-5"), Standing::unusual);
}

TEST(Conclusion, FitsTheScreenAndKeepsOutputAsText) {
  std::vector<std::string> figures(1001, "91.5");
  figures.back() = "91.7";
  Reruns reruns = printing(figures, "80");
  reruns.unnudged[0].figure.context = "\x1b[2J\xff accuracy";
  const Conclusion conclusion = conclude(reruns);
  std::istringstream text(spread_text(conclusion, {}));
  int lines = 0;
  for (std::string line; std::getline(text, line); ++lines) {
    EXPECT_LE(line.size(), 100);
    EXPECT_EQ(line.find('\x1b'), std::string::npos);
  }
  EXPECT_LE(lines, 40);
  EXPECT_THAT(spread_json(conclusion), HasSubstr(R"("standing": "unusual")"));
}

}  // namespace
}  // namespace samebits::spread
