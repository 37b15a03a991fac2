// The suite "portable", on our kernels as they are and with one result spoilt.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/packet.h"
#include "suites/catalog.h"
#include "suites/procedures/procedure.h"
#include "tests/kernels/native/on_cpu.h"

namespace samebits {
namespace {

using ::testing::HasSubstr;

Outcome outcome_of(const Case& c, const Kernel& run) {
  const Description description;
  return prepare(c)->put_to({run, description, "portable-1"});
}

TEST(KnownAnswers, PassOurOwnVerdicts) {
  int judged = 0;
  for (const Case& c : catalog()) {
    if (c.suite() != "portable" || c.tier == Tier::full) continue;
    const Judgement judgement = outcome_of(c, test::OnCpu("", 1)).judgement;
    EXPECT_TRUE(judgement.verdict == Verdict::exact || judgement.verdict == Verdict::rounding)
        << c.id() << ": " << name_of(judgement.verdict) << ", " << judgement.detail;
    ++judged;
  }
  EXPECT_EQ(judged, 48);
}

// Such a result is still a legal rounding, so only the promise can catch it.
TEST(KnownAnswers, OneUlpInOneElementIsABug) {
  const auto found = std::ranges::find_if(catalog(), [](const Case& c) {
    return c.suite() == "portable" && c.bare_call().text("of") == "functions";
  });
  ASSERT_NE(found, catalog().end());
  const Kernel spoilt = [honest = test::OnCpu("", 1)](const Call& call) mutable {
    Tensors answer = honest(call);
    if (call.operation == "operator" && Unpacker(call.inputs).call().op.name == "aten::tan") {
      const Results results = Unpacker(answer).values();
      *results[0].value.as<Operand>()->tensor.data_as<std::uint32_t>() ^= 1;
    }
    return answer;
  };
  const Judgement judgement = outcome_of(*found, spoilt).judgement;
  EXPECT_EQ(judgement.verdict, Verdict::bug);
  EXPECT_THAT(judgement.detail, HasSubstr("portable-1 promises the hash"));
}

}  // namespace
}  // namespace samebits
