#include "reports/compare/findings.h"
#include "tests/reports/records.h"

namespace samebits::test {
namespace {

using ::testing::HasSubstr;

const Outcome kOverflow = judged("1", judgement(Verdict::bug, "overflow"));

std::string standing(const Outcome& outcome, const std::string& torch = "2.14.1",
                     const std::string& id = kSum, const std::string& backend = kAvx2) {
  const Report report = report_of({run_of("a", {case_of(id, {{{backend}, outcome}})}, torch)});
  std::string text;
  for (const Finding& finding : findings_of(report, known_list())) {
    if (finding.kind == FindingKind::nothing_judged) continue;
    text += finding.known != nullptr ? "known;" : "new;";
    if (finding.known_in_other_versions != nullptr) {
      text += finding.known_in_other_versions->versions();
    }
  }
  return text;
}

TEST(Known, MatchesVersionsByMajorAndMinorInclusive) {
  for (const char* version : {"2.6.0", "2.9.0a0+git1234", "2.14.1+cu130", "2.16.9"}) {
    EXPECT_EQ(standing(kOverflow, version), "known;") << version;
  }
  for (const char* version : {"2.5.1", "2.17.0", "3.6.0", "nightly"}) {
    EXPECT_EQ(standing(kOverflow, version), "new;torch 2.6 to 2.16") << version;
  }
}

TEST(Known, EveryOtherPartMustMatch) {
  EXPECT_EQ(standing(kOverflow, "2.14.1", "sum/float64/x"), "new;");
  EXPECT_EQ(standing(kOverflow, "2.14.1", kSum, kAvx512), "new;");
  EXPECT_EQ(standing(judged("1", judgement(Verdict::bug))), "new;");
  EXPECT_EQ(standing(judged("1", judgement(Verdict::precision, "overflow"))), "new;");
  EXPECT_EQ(standing(judged("1", judgement(Verdict::bug, "overflow", "mean"))), "new;");
}

TEST(Known, HidesNoOtherJudgementOfTheCase) {
  Outcome outcome = kOverflow;
  outcome.further = {judgement(Verdict::precision, "drift")};
  EXPECT_EQ(standing(outcome), "new;known;");
}

TEST(Known, MatchesErrorsByMessageAndNeverACrash) {
  EXPECT_EQ(standing(failed(Status::error, "it is too large here")), "known;");
  EXPECT_EQ(standing(failed(Status::error, "out of memory")), "new;");
  EXPECT_EQ(standing(failed(Status::crash, "too large")), "new;");
}

TEST(Known, RefusesLooseEntries) {
  const std::string entry = R"({"name":"n","cases":["sum/*"],"backends":["torch-*"],
      "torch":{"from":"2.6","to":"2.16"},"operation":"sum","verdict":"bug","reason":"r"})";
  const auto refusal = [](const std::string& entries) {
    return error_of([&] { parse_known_findings("[" + entries + "]", "k.json"); });
  };
  EXPECT_EQ(refusal(entry), "no error");
  EXPECT_THAT(refusal(entry + "," + entry), HasSubstr("k.json: at [1]: duplicate name"));
  EXPECT_THAT(refusal(replaced(entry, "sum/*", "*/*")),
              HasSubstr("cases[0]: the pattern is too wide"));
  EXPECT_THAT(refusal(replaced(entry, R"("torch-*")", "")), HasSubstr("at least one pattern"));
  EXPECT_THAT(refusal(replaced(entry, "2.6", "2.6.1")), HasSubstr("expected major.minor"));
  EXPECT_THAT(refusal(replaced(entry, "2.6", "2.17")), HasSubstr("later than"));
  EXPECT_THAT(refusal(replaced(entry, "bug", "rounding")), HasSubstr("no finding"));
  EXPECT_THAT(refusal(replaced(entry, R"("r")", R"("")")),
              HasSubstr("reason: it must not be empty"));
  EXPECT_THAT(refusal(replaced(entry, R"("operation":"sum","verdict":"bug")",
                               R"("status":"crash","message":"m")")),
              HasSubstr("only \"error\""));
}

TEST(Known, TheShippedListIsWellFormed) {
  EXPECT_EQ(error_of([] { shipped_known_findings(); }), "no error");
}

}  // namespace
}  // namespace samebits::test
