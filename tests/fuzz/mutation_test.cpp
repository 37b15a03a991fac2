// A short, repeatable stand-in for scripts/fuzz.
#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/targets.h"

namespace samebits::fuzz {
namespace {

constexpr int kMutantsPerTarget = 1200;

std::string mutated(std::string bytes, std::mt19937& random) {
  const std::size_t at = random() % bytes.size();
  const std::size_t length = 1 + (random() % 40);
  switch (random() % 6) {
    case 0:
      return bytes.substr(0, at);
    case 1:
      return bytes.erase(at, length);
    case 2:
      return bytes.insert(at, bytes.substr(random() % bytes.size(), length));
    case 3:
      return bytes.insert(at, "\\u001b");
    case 4:
      return bytes.replace(at, 1, 1, static_cast<char>('0' + (random() % 10)));
    default:
      return bytes.replace(at, 1, 1, static_cast<char>(random()));
  }
}

class Reader : public ::testing::TestWithParam<Target> {};

TEST_P(Reader, TakesOrRefusesEveryMutant) {
  const Target& target = GetParam();
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) ASSERT_TRUE(target.accepts(seed));
  std::mt19937 random(1);
  int accepted = 0;
  for (int i = 0; i < kMutantsPerTarget; ++i) {
    const std::string mutant = mutated(seeds[random() % seeds.size()], random);
    ASSERT_NO_THROW(accepted += target.accepts(mutant) ? 1 : 0) << "mutant " << i;
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, kMutantsPerTarget);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Reader, ::testing::ValuesIn(targets().begin(), targets().end()),
                         [](const auto& run) { return std::string(run.param.name); });

}  // namespace
}  // namespace samebits::fuzz
