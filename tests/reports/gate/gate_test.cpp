#include "tests/reports/gate/support.h"

namespace samebits::test {
namespace {

TEST(Gate, FailsOnFaults) {
  EXPECT_EQ(failures({run_with(kSound)}), "pass");
  EXPECT_EQ(failures({run_with(kBug)}), "bug");
  EXPECT_EQ(failures({run_with(kDrift)}), "precision");
  EXPECT_EQ(failures({beside_a_sound_one(failed(Status::crash))}), "crash");
  EXPECT_EQ(failures({beside_a_sound_one(failed(Status::hang))}), "hang");
  EXPECT_EQ(failures({beside_a_sound_one(failed(Status::error))}), "error");
  EXPECT_EQ(failures({beside_a_sound_one(failed(Status::unsupported))}), "pass");
}

TEST(Gate, StrictAddsKnownAndUnprovenButNeverWhatWasRequested) {
  Outcome requested = kDrift;
  requested.judgement.requested_by = "matmul_tf32";
  for (const Outcome& outcome : {kKnown, kUnproven, requested})
    EXPECT_EQ(failures({run_with(outcome)}), "pass");
  EXPECT_EQ(failures({run_with(kKnown)}, {.strict = true}), "bug");
  EXPECT_EQ(failures({run_with(kUnproven)}, {.strict = true}), "unproven");
  EXPECT_EQ(failures({run_with(requested)}, {.strict = true}), "pass");
}

TEST(Gate, ComparesMachines) {
  EXPECT_EQ(failures({run_with(drawn("1", "x"), "a"), unique(run_with(drawn("2", "y"), "b"))},
                     {.strict = true}),
            "pass");
  RunRecord other = run_with(kSound, "b");
  other.cases[0].edit().input_hash = "other";
  EXPECT_EQ(failures({run_with(kSound), other}), "different-inputs; different-inputs");
  other.suite_version = kSuiteVersion + 1;
  EXPECT_EQ(failures({run_with(kSound), other}), "pass");
}

TEST(Gate, HoldsBackendsToTheirPromise) {
  EXPECT_EQ(failures({on({kOwn, kOwnScalar})}), "pass");
  EXPECT_EQ(failures({on({kOwn}), on({kOwnScalar}, judged("2"))}),
            "broken-promise; broken-promise");
  Outcome unsteady = kSound;
  unsteady.repeatable = false;
  EXPECT_EQ(failures({on({kOwn}, unsteady)}), "broken-promise");
  EXPECT_EQ(failures({on({kAvx2}, unsteady)}), "pass");
}

TEST(Gate, FailsOnWhatWentUntested) {
  EXPECT_EQ(failures({run_with(kSound), run_of("b", {})}), "nothing-judged");
  EXPECT_EQ(failures({run_with(failed(Status::unsupported))}), "nothing-judged");
  RunRecord run = run_with(kSound);
  run.skips = {{.family = "cub", .reason = "no toolkit"}};
  EXPECT_EQ(failures({run}, {.strict = true}), "pass");
  run.skips[0].broken = true;
  EXPECT_EQ(failures({run}), "broken-backend");
  run.skips.clear();
  run.gpus = {untested_gpu()};
  EXPECT_EQ(failures({run}), "untested-gpu");
  EXPECT_EQ(failures({run}, {.strict = true, .allow_untested_gpu = true}), "pass");
  run.gpus[0].tested = true;
  EXPECT_EQ(failures({run}), "pass");
}

TEST(Baseline, FailsOnlyOnWhatGotWorse) {
  EXPECT_EQ(change(kBug, kBug), "pass");
  EXPECT_EQ(change(kBug, kDrift), "pass");
  EXPECT_EQ(change(kBug, kSound), "pass");
  EXPECT_EQ(change(failed(Status::crash), kDrift), "pass");
  EXPECT_EQ(change(kSound, kKnown), "pass");
  EXPECT_EQ(change(kSound, kBug), "bug");
  EXPECT_EQ(change(kDrift, kBug), "bug");
  EXPECT_EQ(change(kKnown, kBug), "bug");
  EXPECT_EQ(change(kBug, judged("2", judgement(Verdict::bug, "", "tanh"))), "bug");
  EXPECT_EQ(change(kUnproven, kUnproven, {.strict = true}), "pass");
  EXPECT_EQ(change(kSound, kUnproven, {.strict = true}), "unproven");
  EXPECT_EQ(change({beside_a_sound_one(kBug)}, {beside_a_sound_one(failed(Status::crash))}),
            "crash");
}

TEST(Baseline, AnOldFindingExcusesNoOther) {
  Outcome both = kBug;
  both.further = {kDrift.judgement};
  EXPECT_EQ(change(kBug, both), "precision");
  EXPECT_EQ(change({beside_a_sound_one(failed(Status::error, "too large"))},
                   {beside_a_sound_one(failed(Status::error, "something else"))}),
            "error");
  Outcome requested = kDrift;
  requested.judgement.requested_by = "matmul_tf32";
  EXPECT_EQ(change(requested, kDrift), "precision");
  EXPECT_EQ(change({on({kAvx2}, kBug)}, {on({kAvx2, kAvx512}, kBug)}), "bug");
  EXPECT_EQ(change({run_of("a", {})}, {run_of("a", {})}), "nothing-judged");
}

TEST(Baseline, CountsChangedBitsThatAreValid) {
  const Report before = report_of({on({kAvx2, kAvx512})});
  const Gate gate =
      check(report_of({beside_a_sound_one(judged("9"))}), known_list(), {.baseline = &before});
  EXPECT_TRUE(gate.passed());
  EXPECT_EQ(gate.baseline->compared, 2U);
  EXPECT_EQ(gate.baseline->changed_bits, 1U);
}

TEST(Baseline, PromisedBitsChangeOnlyToMendAFault) {
  EXPECT_EQ(change({on({kOwn})}, {on({kOwn}, judged("9"))}), "broken-promise");
  EXPECT_EQ(change({on({kOwn}, kBug)}, {on({kOwn})}), "pass");
}

TEST(Baseline, ABrokenPromiseExcusesNoFurtherChange) {
  const auto fleet = [](const char* second, const char* third) {
    return std::vector{on({kOwn}), named(on({kOwn}, judged(second)), "b"),
                       named(on({kOwn}, judged(third)), "c")};
  };
  EXPECT_EQ(change(fleet("2", "1"), fleet("2", "1")), "pass");
  EXPECT_EQ(change(fleet("2", "1"), fleet("1", "1")), "pass");
  EXPECT_EQ(change(fleet("2", "1"), fleet("2", "2")), "broken-promise");
}

TEST(Gate, FailsOnEmptyAndPartialReports) {
  const Report whole = report_of({run_with(kSound), run_with(kSound, "b")});
  const Report partial = with_absent({run_with(kSound)}, {"b"});
  EXPECT_EQ(failures({}), "nothing-judged");
  EXPECT_EQ(failures_in(partial), "absent");
  EXPECT_EQ(failures_in(partial, {.baseline = &whole}), "absent");
  EXPECT_EQ(failures_in(partial, {.baseline = &partial}), "pass");
  EXPECT_EQ(failures_in(with_absent({run_with(kSound)}, {"c"}), {.baseline = &partial}), "absent");
}

TEST(Accept, TakesWhatTheNewBaselineWillExcuse) {
  RunRecord troubled = beside_a_sound_one(failed(Status::crash));
  troubled.gpus = {untested_gpu()};
  troubled.skips = {{.family = "cub", .reason = "no toolkit", .broken = true}};
  RunRecord other_inputs = run_with(kKnown, "inputs");
  other_inputs.cases[0].edit().input_hash = "other";
  const Report before = report_of({labelled(run_with(kSound), "lost")});
  const Report now =
      with_absent({troubled, other_inputs, run_with(kBug, "bug"), run_with(kUnproven, "unproven"),
                   named(on({kOwn}), "namesake"), named(on({kOwn}, judged("9")), "namesake")},
                  {"gone"});
  const Gate refusing = check(now, known_list(), {.strict = true, .baseline = &before});
  const Gate accepting =
      check(now, known_list(), {.strict = true, .baseline = &before, .accept = true});
  EXPECT_TRUE(accepting.passed());
  EXPECT_GT(accepting.accepted.size(), 10U);
  EXPECT_EQ(accepting.accepted.size(), refusing.failures.size());
  EXPECT_EQ(failures_in(now, {.strict = true, .baseline = &now}), "pass");
}

TEST(Accept, RefusesARunThatJudgedNothing) {
  EXPECT_EQ(failures({run_with(kBug), run_of("b", {})}, {.accept = true}), "nothing-judged");
  EXPECT_EQ(failures_in(with_absent({}, {"a"}), {.accept = true}), "nothing-judged");
}

TEST(Baseline, FailsOnWhatWentMissing) {
  RunRecord more = on({kAvx2});
  more.cases.emplace_back(case_of("dot/x", {{{kAvx2}, kSound}}));
  EXPECT_EQ(change({on({kAvx2})}, {more}), "pass");
  EXPECT_EQ(change({more}, {on({kAvx2})}), "missing case");
  EXPECT_EQ(change({on({kAvx2, kAvx512})}, {on({kAvx2})}), "missing backend");
  EXPECT_EQ(change({beside_a_sound_one(kSound)}, {beside_a_sound_one(failed(Status::unsupported))}),
            "missing result");
  RunRecord other = on({kAvx2});
  other.cases[0].edit().input_hash = "other";
  EXPECT_EQ(change({on({kAvx2})}, {other}), "different-inputs");
}

TEST(Baseline, FollowsTheGpu) {
  const RunRecord without = labelled(run_with(kSound), "gpu");
  RunRecord untested = without;
  untested.gpus = {untested_gpu()};
  RunRecord tested = untested;
  tested.gpus[0].tested = true;
  RunRecord upgraded = tested;
  upgraded.gpus[0].name = "H100";
  EXPECT_EQ(change({untested}, {untested}), "pass");
  EXPECT_EQ(change({tested}, {upgraded}), "pass");
  EXPECT_EQ(change({without}, {untested}), "untested-gpu");
  EXPECT_EQ(change({tested}, {without}), "missing GPU");
  EXPECT_EQ(change({tested}, {untested}, {.allow_untested_gpu = true}), "missing GPU");
}

TEST(Baseline, MatchesSeveralThreadsWithAnyOtherNumberOfThem) {
  EXPECT_EQ(change({on({kThreaded}, kBug)}, {on({"torch-cpu/avx2/t8"}, kBug)}), "pass");
  EXPECT_EQ(change({on({kThreaded})}, {on({kAvx2})}), "missing backend");
}

TEST(Baseline, TellsTwoBuildsOnOneHostApart) {
  const auto build = [](const Outcome& outcome, const std::string& torch, const std::string& blas) {
    return run_of("host", {case_of(kSum, {{{kAvx2}, outcome}})}, torch, blas);
  };
  const std::vector before{build(kBug, "2.6.0", "MKL 2024"),
                           build(kSound, "2.10.0", "OpenBLAS 0.3")};
  EXPECT_EQ(
      change(before, {build(kBug, "2.14.1", "MKL 2025"), build(kSound, "2.11.0", "OpenBLAS 0.4")}),
      "pass");
  EXPECT_EQ(
      change(before, {build(kSound, "2.14.1", "MKL 2025"), build(kBug, "2.11.0", "OpenBLAS 0.4")}),
      "bug");
}

}  // namespace
}  // namespace samebits::test
