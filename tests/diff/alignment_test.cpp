#include "diff/alignment.h"

#include <gtest/gtest.h>

#include <cctype>

namespace samebits::diff {
namespace {

// A call for each letter, which must outlive the step.
Step step_of_letters(std::string_view letters) {
  Step step;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    step.calls.push_back({.operation = letters.substr(i, 1)});
  }
  return step;
}

// Each side's calls, the matched ones in capitals.
Both<std::string> marked(const Step& a, const Step& b) {
  Both<std::string> texts;
  for (const Stretch& stretch : align({&a, &b})) {
    for (const std::size_t side : {0, 1}) {
      for (const CallPrint& call : stretch.unmatched[side]) texts[side] += call.operation;
      if (const CallPrint* call = stretch.matched[side]) {
        texts[side] += static_cast<char>(std::toupper(call->operation.front()));
      }
    }
  }
  return texts;
}

Both<std::string> marked(std::string_view a, std::string_view b) {
  return marked(step_of_letters(a), step_of_letters(b));
}

TEST(Alignment, KeepsEveryCallInOrder) {
  EXPECT_EQ(marked("abxcd", "aybcdz"), (Both<std::string>{"ABxCD", "AyBCDz"}));
  EXPECT_EQ(marked("", "ab"), (Both<std::string>{"", "ab"}));
}

TEST(Alignment, TakesTheEarlierOfTwoPassesForAnEvaluation) {
  EXPECT_EQ(marked("abgs", "ababgs"), (Both<std::string>{"ABGS", "abABGS"}));
}

TEST(Alignment, MatchesDrawsFromOneStateBeforeLaterOnes) {
  Step one = step_of_letters("uf");
  Step two = step_of_letters("uuf");
  one.calls[0].draw = two.calls[0].draw = record::Draw{"torch", 1, 2};
  two.calls[1].draw = record::Draw{"torch", 2, 3};
  EXPECT_EQ(marked(one, two), (Both<std::string>{"UF", "UuF"}));
}

TEST(Alignment, FindsAnInsertionAmongTooManyCallsForATable) {
  std::string calls;
  for (int i = 0; i < 3000; ++i) calls += "abc";
  const Both<std::string> texts = marked(calls + "a", "b" + calls + "cab");
  EXPECT_EQ(texts[0].find_first_of("abc"), std::string::npos);
  EXPECT_EQ(std::ranges::count_if(texts[1], [](char c) { return std::islower(c) != 0; }), 3);
}

}  // namespace
}  // namespace samebits::diff
