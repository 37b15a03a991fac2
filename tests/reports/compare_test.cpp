#include "reports/compare/compare.h"

#include "reports/machines.h"
#include "reports/views/sections.h"
#include "tests/reports/records.h"

namespace samebits::test {
namespace {

// "rounding (cause) | what it goes with", of the only case.
std::string ruling_on(std::vector<RunRecord> runs) {
  const Report report = report_of(std::move(runs));
  const Comparison comparison = compare(report, {});
  if (comparison.cases.size() != 1) return "not one case";
  const Split& split = comparison.cases.front();
  const std::string factors = factors_text(split.goes_with);
  return title_of(split.ruling) + (split.rounding_within ? " and rounding" : "") +
         (factors.empty() ? "" : " | " + factors);
}

std::string ruling_on_one(std::vector<Result> results, const std::string& id = kSum) {
  return ruling_on({run_of("a", {case_of(id, std::move(results))})});
}

RunRecord own_run(const std::string& name, const Outcome& outcome) {
  return run_of(name, {case_of(kSum, {{{kOwn}, outcome}})});
}

TEST(Compare, GroupsByBits) {
  const Report report = report_of(
      {run_of("a", {case_of(kSum, {{{kAvx2}, judged("1")}, {{kAvx512}, judged("2")}})}),
       run_of("b",
              {case_of(kSum, {{{kAvx2}, judged("1")}, {{kOwn}, failed(Status::unsupported)}})})});
  const Split split = compare(report, {}).cases.at(0);
  ASSERT_EQ(split.groups.size(), 2U);
  EXPECT_EQ(split.groups[0].members.size(), 2U);
  EXPECT_EQ(split.groups[1].members.at(0).backend->name, kAvx512);
  EXPECT_EQ(ruling_on({run_with(judged("1"), "a"), run_with(judged("1"), "b")}), "identical");
}

TEST(Compare, NamesACauseOnlyWhenMeasured) {
  const std::vector<Result> split{{{kAvx2}, judged("1")}, {{kAvx512}, judged("2")}};
  EXPECT_EQ(ruling_on_one(split), "rounding | instruction set");
  EXPECT_EQ(ruling_on_one(split, "sqrt/float32"), "rounding (math-library) | instruction set");
  EXPECT_EQ(ruling_on_one({{{kAvx2}, judged("1", judgement(Verdict::rounding, "fma"))}, split[1]}),
            "rounding (fma) | instruction set");
}

TEST(Compare, OtherInputsAreStateEvenWithEqualOutputs) {
  RunRecord other = run_with(judged("1"), "b");
  other.cases[0].edit().input_hash = "other";
  EXPECT_EQ(ruling_on({run_with(judged("1")), other}), "state (data)");
}

TEST(Compare, OtherDrawsAreStateAndHideNoRounding) {
  EXPECT_EQ(ruling_on_one({{{kAvx2}, drawn("1", "x")}, {{kOwn}, drawn("2", "y")}}),
            "state (rng-layout) | kernel family");
  EXPECT_EQ(
      ruling_on_one(
          {{{kAvx2}, drawn("1", "x")}, {{kAvx512}, drawn("3", "x")}, {{kOwn}, drawn("2", "y")}}),
      "state (rng-layout) and rounding | instruction set, kernel family");
}

TEST(Compare, ABugHidesBehindNeitherStateNorAgreement) {
  Outcome bug = judged("2", judgement(Verdict::bug, "dropped-term"));
  EXPECT_EQ(ruling_on({run_with(bug, "a"), run_with(bug, "b")}), "bug (dropped-term)");
  bug.draws_hash = "y";
  EXPECT_EQ(ruling_on_one({{{kAvx2}, drawn("1", "x")}, {{kThreaded}, bug}}),
            "bug (dropped-term) | threads");
  EXPECT_EQ(ruling_on({run_with(judged("1"), "a"), run_with(failed(Status::crash), "b")}), "crash");
}

TEST(Compare, APromiseHoldsOnOneMachineAndAcrossMachines) {
  EXPECT_EQ(ruling_on({own_run("a", judged("1")), own_run("b", judged("1"))}), "identical");
  EXPECT_EQ(ruling_on({own_run("a", judged("1")), own_run("b", judged("2"))}),
            "bug (broken-promise) | machine");
  EXPECT_EQ(ruling_on_one({{{kOwn}, drawn("1", "x")}, {{kOwnScalar}, drawn("2", "y")}}),
            "bug (broken-promise) | instruction set");
  RunRecord other = own_run("b", judged("2"));
  other.backends[0].promise = "portable-2";
  EXPECT_EQ(ruling_on({own_run("a", judged("1")), other}), "rounding | machine");
  other = own_run("b", judged("2"));
  other.cases[0].edit().input_hash = "other";
  EXPECT_EQ(ruling_on({own_run("a", judged("1")), other}), "state (data)");
}

TEST(Compare, BlamesAFactorOnlyIfItAloneDiffers) {
  const auto build = [](const std::string& hash) {
    return run_of("b", {case_of(kSum, {{{kAvx2}, judged(hash)}})}, "2.10.0", "OpenBLAS 0.3");
  };
  RunRecord other = build("2");
  EXPECT_EQ(ruling_on({run_with(judged("1")), other}), "rounding | PyTorch build");
  other.machine["cpu"] = "EPYC";
  EXPECT_EQ(ruling_on({run_with(judged("1")), other}), "rounding | PyTorch build + machine");
  EXPECT_EQ(ruling_on({run_with(judged("1")), other, build("1")}), "rounding | machine");
  EXPECT_EQ(ruling_on_one({{{kAvx2, kAvx512}, judged("1")}, {{kThreaded}, judged("2")}}),
            "rounding | threads");
  other = run_with(judged("2"), "b");
  other.environment = {{"MKL_CBWR", "AVX"}};
  EXPECT_EQ(ruling_on({run_with(judged("1")), other}), "rounding | environment");
}

TEST(Compare, TellsDeviceFromTf32) {
  const std::string off = "torch-cuda/cuda0/tf32-off";
  Outcome tf32 = judged("2", judgement(Verdict::precision, "tf32"));
  tf32.judgement.requested_by = "matmul_tf32";
  EXPECT_EQ(ruling_on_one({{{off}, judged("1")}, {{"torch-cuda/cuda0/tf32-on"}, tf32}}),
            "requested precision (tf32) | TF32");
  EXPECT_EQ(ruling_on_one({{{off}, judged("1")}, {{kAvx2}, judged("2")}}), "rounding | device");
}

TEST(Compare, ABackendThatDiffersFromItselfImplicatesNoSetting) {
  Outcome unsteady = judged("2");
  unsteady.repeatable = false;
  EXPECT_EQ(ruling_on_one({{{kAvx2}, judged("1")}, {{kAvx512}, unsteady}}),
            "rounding | repetition");
}

TEST(Compare, CountsWhatItLeavesOut) {
  const auto with = [](const std::string& name, const std::vector<std::string>& ids) {
    std::vector<CaseRecord> cases;
    cases.reserve(ids.size());
    for (const std::string& id : ids) cases.push_back(case_of(id, {{{kAvx2}, judged("1")}}));
    return run_of(name, cases);
  };
  RunRecord newer = with("b", {"changed", "all", "two"});
  newer.suite_version = kSuiteVersion + 1;
  newer.cases[0].edit().input_hash = "other";
  const Report report =
      report_of({with("a", {"changed", "all", "two", "one"}), newer, with("c", {"all"})});
  const Comparison comparison = compare(report, {});
  ASSERT_EQ(comparison.cases.size(), 2U);
  EXPECT_TRUE(comparison.cases[0].unremarkable() && comparison.cases[1].unremarkable());
  EXPECT_EQ(comparison.alone, 1U);
  EXPECT_EQ(comparison.redefined, 1U);
  EXPECT_EQ(comparison.not_everywhere, 1U);
}

TEST(Labels, TellNamesakesApart) {
  const Report report = report_of({run_with(judged("1"), "a"), run_with(judged("2"), "a"),
                                   run_with(judged("3"), "a #1"), run_with(judged("4"), "b")});
  EXPECT_THAT(shown_names_of(report), ::testing::ElementsAre("a #2", "a #3", "a #1", "b"));
}

}  // namespace
}  // namespace samebits::test
