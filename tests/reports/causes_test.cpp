#include <nlohmann/json.hpp>

#include "reports/compare/compare.h"
#include "reports/views/views.h"
#include "tests/reports/records.h"

namespace samebits::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// The hash doubles as the order's fingerprint.
Outcome in_lanes(int lanes, bool replayed = true) {
  Outcome outcome = judged("hash" + std::to_string(lanes), judgement(Verdict::rounding, "order"));
  outcome.judgement.measured = {{"order", std::to_string(lanes) + " lanes"},
                                {"order_print", outcome.output_hash}};
  if (replayed) outcome.judgement.measured["replayed"] = "yes";
  return outcome;
}

RunRecord run_named(const std::string& name, std::vector<Result> results,
                    const std::string& torch = "2.14.1") {
  return run_of(name, {case_of(kSum, std::move(results))}, torch);
}

nlohmann::json split_in(const Report& report) {
  return nlohmann::json::parse(merge_json(report, {}, {}))["splits"].at(0);
}

std::string remedy_in(const Report& report) { return split_in(report).value("remedy", "none"); }

const std::string kSentence = "order: 16 lanes here, 8 lanes there; both replayed exactly";

TEST(Causes, AppearInEveryView) {
  const Report one =
      report_of({run_named("a", {{{kAvx2}, in_lanes(16)}, {{kAvx512}, in_lanes(8)}})});
  const Report two = report_of({run_with(in_lanes(16), "a"), run_with(in_lanes(8), "b")});
  for (const std::string& text :
       {run_text(one, {}, {}), run_json(one, {}, {}), merge_text(two, {}, {}),
        merge_text(two, {}, {.verbose = true}), merge_json(two, {}, {}), serialize_report(two)}) {
    EXPECT_THAT(text, HasSubstr(kSentence));
  }
  const nlohmann::json split = split_in(two);
  EXPECT_EQ(split["cause"], "order");
  EXPECT_EQ(split["evidence"], "replay");
  EXPECT_EQ(split["there"]["run"], 1);
}

TEST(Causes, AreReplayedOnlyIfEveryGroupIs) {
  const Report report = report_of(
      {run_with(in_lanes(16), "a"), run_with(in_lanes(8), "b"), run_with(in_lanes(4, false), "c")});
  EXPECT_EQ(split_in(report)["cause"], "order");
  EXPECT_EQ(split_in(report)["evidence"], "bound");
}

TEST(Causes, AreNotNamedWithoutAMeasuredDifference) {
  Outcome alike = in_lanes(16);
  alike.output_hash = "other";
  for (const Outcome& other : {alike, judged("unmeasured")}) {
    const nlohmann::json split =
        split_in(report_of({run_with(in_lanes(16), "a"), run_with(other, "b")}));
    EXPECT_EQ(split["verdict"], "rounding");
    EXPECT_FALSE(split.contains("cause"));
    EXPECT_FALSE(split.contains("explanation"));
  }
}

TEST(Causes, OutliveAFingerprintThatWasCutShort) {
  Outcome here = judged("here");
  Outcome there = judged("there");
  here.judgement.measured = {{"steps_print", "abcde"}, {"m", ", "}};
  there.judgement.measured = {{"steps_print", "abcdf"}, {"m", "; in tails "}};
  EXPECT_FALSE(split_in(report_of({run_with(here, "a"), run_with(there, "b")})).contains("cause"));
}

TEST(Remedies, NameTheSettingUnderWhichEveryMachineAgrees) {
  EXPECT_EQ(
      remedy_in(report_of({run_named("a", {{{kAvx2}, in_lanes(8)}, {{kThreaded}, in_lanes(16)}}),
                           run_named("b", {{{kAvx2}, in_lanes(8)}, {{kThreaded}, in_lanes(32)}})})),
      "torch.set_num_threads(1)");

  RunRecord wide = run_named("a", {{{kAvx2}, in_lanes(8)}, {{kAvx512}, in_lanes(16)}});
  wide.backends.front().description.switches = {{"MKL_ENABLE_INSTRUCTIONS", "AVX2"},
                                                {"OPENBLAS_CORETYPE", "Haswell"}};
  const Report report = report_of({wide, run_named("b", {{{kAvx2}, in_lanes(8)}})});
  EXPECT_EQ(remedy_in(report), "ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2");
  EXPECT_THAT(merge_text(report, {}, {}), HasSubstr("same bits with ATEN_CPU_CAPABILITY=avx2"));
}

TEST(Remedies, NameEverySettingThatChangedAlongside) {
  const auto quick = [](const std::string& name) {
    return run_named(name, {{{kAvx512}, in_lanes(8)}, {{kThreaded}, in_lanes(16)}});
  };
  const std::string remedy = remedy_in(report_of({quick("a"), quick("b")}));
  EXPECT_THAT(remedy, HasSubstr("torch.set_num_threads(1)"));
  EXPECT_THAT(remedy, HasSubstr("ATEN_CPU_CAPABILITY=avx512"));
}

TEST(Remedies, NeedEvidenceFromEveryBuild) {
  const RunRecord both =
      run_named("a", {{{kAvx2, kThreaded}, in_lanes(8)}, {{kAvx512}, in_lanes(16)}});
  EXPECT_THAT(remedy_in(report_of({both})), HasSubstr("avx2"));
  EXPECT_EQ(remedy_in(report_of({both, run_named("b", {{{kAvx2}, in_lanes(4)}}, "2.6.0")})),
            "none");
  // This build was never tried with AVX2.
  const Report untried = report_of({both, run_named("b", {{{kAvx512}, in_lanes(4)}}, "2.6.0")});
  EXPECT_EQ(remedy_in(untried), "none");
  EXPECT_THAT(merge_text(untried, {}, {}), Not(HasSubstr("same bits with")));
}

TEST(Remedies, IncludeAVariableThatRunsWereMadeWith) {
  std::vector<RunRecord> runs{run_with(in_lanes(8), "a"), run_with(in_lanes(16), "b"),
                              run_with(in_lanes(4), "c"), run_with(in_lanes(4), "d")};
  runs[1].machine["cpu"] = runs[3].machine["cpu"] = "EPYC";
  runs[2].environment = runs[3].environment = {{"MKL_CBWR", "COMPATIBLE"}};
  EXPECT_EQ(remedy_in(report_of(runs)), "MKL_CBWR=COMPATIBLE");
}

TEST(Remedies, IncludeTheFusedPathIfTheSameCaseAgreesThere) {
  const auto remedy = [](const std::string& second_fused) {
    const auto run = [](const std::string& name, int lanes, const std::string& fused) {
      return run_of(name, {case_of("adam/float32/path=single", {{{kAvx2}, in_lanes(lanes)}}),
                           case_of("adam/float32/path=fused", {{{kAvx2}, judged(fused)}})});
    };
    return remedy_in(report_of({run("a", 8, "same"), run("b", 16, second_fused)}));
  };
  EXPECT_EQ(remedy("same"), "fused=True");
  EXPECT_EQ(remedy("other"), "none");
}

}  // namespace
}  // namespace samebits::test
