#include "tests/reports/gate/support.h"

namespace samebits::test {
namespace {

// One machine for each letter: a capital one has a bug.
std::vector<RunRecord> fleet_of(std::string_view letters) {
  std::vector<RunRecord> runs;
  for (const char letter : letters) {
    const bool faulty = letter < 'a';
    runs.push_back(run_with(faulty ? kBug : kSound, {char(faulty ? letter - 'A' + 'a' : letter)}));
  }
  return runs;
}

std::string night(std::string_view before, std::string_view now) {
  return change(fleet_of(before), fleet_of(now));
}

RunRecord build_on(const std::string& host, const std::string& torch) {
  return run_of(host, {case_of(kSum, {{{kAvx2}, kSound}})}, torch);
}

std::string first_detail(std::vector<RunRecord> before, std::vector<RunRecord> now) {
  const Report baseline = report_of(std::move(before));
  return check(report_of(std::move(now)), known_list(), {.baseline = &baseline})
      .failures.at(0)
      .judgement->detail;
}

TEST(Labels, MachinesMayComeAndGo) {
  EXPECT_EQ(night("abc", "abd"), "pass");
  EXPECT_EQ(night("abc", "b"), "pass");
  EXPECT_EQ(night("a", "xyz"), "pass");
  EXPECT_EQ(night("aBc", "xyZ"), "pass");
  EXPECT_EQ(night("aBc", "X"), "pass");
  EXPECT_EQ(night("AB", "ABCD"), "pass");
}

TEST(Labels, AFindingMayNotSpread) {
  EXPECT_EQ(night("Ab", "AB"), "bug");
  EXPECT_EQ(night("Ab", "aB"), "bug");
  EXPECT_EQ(night("Ab", "B"), "bug");
  EXPECT_EQ(night("Ab", "AbC"), "bug");
  EXPECT_EQ(night("Abc", "XYZ"), "bug; bug");
}

TEST(Labels, ALostOneFailsAndANewOneHasNothingExcused) {
  const RunRecord old = labelled(run_with(kBug), "old");
  const RunRecord other = labelled(run_with(kBug), "new");
  EXPECT_EQ(change({old}, {old, other}), "bug");
  EXPECT_EQ(change({old, other}, {old}), "missing label");
  EXPECT_EQ(change({old}, {other}), "bug; missing label");
  EXPECT_THAT(first_detail({old}, {labelled(run_with(kSound), "new")}),
              HasSubstr(R"(a now has "new")"));
  RunRecord epyc = run_with(kSound, "b");
  epyc.machine["cpu"] = "EPYC";
  EXPECT_EQ(change({run_with(kSound)}, {epyc}), "missing label");
  EXPECT_THAT(first_detail({run_with(kSound)}, {epyc}), HasSubstr("give both one --label"));
  EXPECT_EQ(change({labelled(run_with(kSound), "x")}, {labelled(epyc, "x")}), "pass");
}

TEST(Labels, AReplacementMayHaveOtherCores) {
  RunRecord larger = named(on({"torch-cpu/avx2/t4"}, judged("9")), "b");
  larger.machine["cores"] = "64";
  EXPECT_EQ(change({on({kThreaded})}, {larger}), "pass");
}

TEST(Labels, AnotherProcessorMayLackAnInstructionSetButNoLibrary) {
  const auto older = [](const std::vector<std::string>& backends) {
    RunRecord run = named(on(backends), "b");
    run.machine["cpu_model"] = "older";
    return run;
  };
  const Report before = report_of({on({kAvx2, kAvx512})});
  const Gate gate = check(report_of({older({kAvx2})}), known_list(), {.baseline = &before});
  EXPECT_TRUE(gate.passed());
  EXPECT_THAT(gate.baseline->beyond_processors, ElementsAre(kAvx512));
  EXPECT_EQ(change({on({kAvx2, kAvx512}), older({kAvx2})}, {older({kAvx2})}), "pass");
  EXPECT_EQ(change({on({kAvx2, kAvx512})}, {named(on({kAvx2}), "b")}), "missing backend");
  EXPECT_EQ(change({on({kAvx512, kOwn})}, {older({kOwn})}), "missing backend");
}

TEST(Labels, AMachineThatLeavesMayTakeNoCoverageWithIt) {
  RunRecord wider = named(on({kAvx2, kOwn}), "b");
  wider.cases.emplace_back(case_of("dot/x", {{{kAvx2}, kSound}}));
  EXPECT_EQ(change({on({kAvx2}), wider}, {on({kAvx2})}), "missing backend; missing case");
  EXPECT_EQ(change({on({kAvx2}), wider}, {wider}), "pass");
}

TEST(Labels, AHostMayLoseNoRun) {
  const std::vector both{build_on("a", "2.10.0"), build_on("a", "2.14.1")};
  EXPECT_EQ(change(both, {build_on("a", "2.14.1")}), "missing run");
  EXPECT_THAT(first_detail(both, {build_on("a", "2.14.1")}), HasSubstr("PyTorch 2.10.0"));
  EXPECT_EQ(change(both, {build_on("b", "2.14.1")}), "missing run");
  EXPECT_EQ(change(both, {build_on("b", "2.11.0"), build_on("b", "2.15.0")}), "pass");
  EXPECT_EQ(change(both, {build_on("b", "2.10.0"), build_on("c", "2.14.1")}), "pass");
  RunRecord namesake = build_on("a", "2.14.1");
  namesake.started = "2026-02-01T00:00:00Z";
  EXPECT_EQ(change({build_on("a", "2.14.1"), namesake}, {namesake}), "pass");
}

TEST(Labels, AVanishedGpuFailsThoughItsLabelLivesOn) {
  RunRecord with_gpu = run_with(kSound);
  with_gpu.gpus = {{.name = "H100", .tested = true}};
  const std::vector before{with_gpu, named(with_gpu, "b")};
  EXPECT_EQ(change(before, {with_gpu, run_with(kSound, "b")}), "missing GPU");
  EXPECT_THAT(first_detail(before, {with_gpu, run_with(kSound, "b")}),
              HasSubstr(R"("Xeon, x86_64, 1 x H100" became "Xeon, x86_64")"));
  EXPECT_EQ(change(before, {with_gpu, run_with(kSound, "c")}), "pass");
}

TEST(Labels, OneLossOnManyMachinesIsFoldedAndCounted) {
  const Report before = report_of({on({kAvx2, kAvx512})});
  const Gate gate =
      check(report_of(fleet_of("abcdefghijklmnopqrst")), known_list(), {.baseline = &before});
  EXPECT_EQ(gate.failures.size(), 8U);
  EXPECT_EQ(gate.failures.back().also_on.size(), 12U);
}

}  // namespace
}  // namespace samebits::test
