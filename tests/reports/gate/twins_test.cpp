#include "reports/views/views.h"
#include "tests/reports/gate/support.h"

namespace samebits::test {
namespace {

// Machines a, b, c..., each with one character as its output's hash.
std::vector<RunRecord> twins_with(std::string_view hashes) {
  std::vector<RunRecord> runs;
  for (const char hash : hashes)
    runs.push_back(run_with(judged({hash}), {char('a' + runs.size())}));
  return runs;
}

// "c" for one that is outnumbered, and "ab?" where none is.
std::string odd_ones(std::vector<RunRecord> runs) {
  const Report report = report_of(std::move(runs));
  std::string text;
  for (const OddTwins& odd : odd_twins_of(report)) {
    if (!text.empty()) text += ' ';
    for (const std::size_t run : odd.runs) text += report.runs[run].name;
    if (!odd.outnumbered) text += '?';
  }
  return text;
}

TEST(Twins, OnlyAMinorityIsSingledOut) {
  EXPECT_EQ(odd_ones(twins_with("111")), "");
  EXPECT_EQ(odd_ones(twins_with("121")), "b");
  EXPECT_EQ(odd_ones(twins_with("12")), "ab?");
  EXPECT_EQ(odd_ones(twins_with("1122")), "abcd?");
  EXPECT_EQ(odd_ones(twins_with("11123")), "d e");
  std::vector<RunRecord> runs = twins_with("11");
  runs.push_back(run_with(failed(Status::crash), "c"));
  EXPECT_EQ(odd_ones(runs), "c");
}

TEST(Twins, HaveTheSameHardwareSoftwareAndSettings) {
  const auto odd_after = [](const std::function<void(RunRecord&)>& alter) {
    std::vector<RunRecord> runs = twins_with("112");
    alter(runs.back());
    return odd_ones(runs);
  };
  EXPECT_EQ(odd_after([](auto& run) { run.machine["microcode"] = "0x2"; }), "");
  EXPECT_EQ(odd_after([](auto& run) { run.environment["MKL_CBWR"] = "AVX2"; }), "");
  EXPECT_EQ(odd_after([](auto& run) { run.backends[0].description.libraries["blas"] = "x"; }), "");
  EXPECT_EQ(odd_after([](auto& run) { run.backends[0].description.switches["isa"] = "x"; }), "");
  EXPECT_EQ(odd_after([](auto& run) { run.cases[0].edit().input_hash = "other"; }), "");
  EXPECT_EQ(odd_after([](auto& run) { run.label = "other"; }), "c");
  EXPECT_EQ(odd_after([](auto& run) { run.environment["CUDA_VISIBLE_DEVICES"] = "3"; }), "c");
}

TEST(Twins, MayDifferWhereResultsDoNotRepeat) {
  std::vector<RunRecord> runs = twins_with("112");
  Outcome unsteady = judged("1");
  unsteady.repeatable = false;
  runs.front() = run_with(unsteady);
  EXPECT_EQ(odd_ones(runs), "");
  const std::string atomic = "cuda-atomic/cuda0";
  EXPECT_EQ(odd_ones({on({atomic}), named(on({atomic}, judged("2")), "b")}), "");
}

TEST(Twins, TheOneThatBreaksAPromiseIsNamedFirst) {
  const Report report =
      report_of({on({kOwn}), named(on({kOwn}), "b"), named(on({kOwn}, judged("2")), "c")});
  EXPECT_THAT(check_text(report, check(report, known_list(), {}), {}), HasSubstr("(c, a and b)"));
}

TEST(Twins, AreShownAlwaysAndFailUnderStrict) {
  const Report report = report_of(twins_with("112"));
  const Gate gate = check(report, known_list(), {});
  EXPECT_TRUE(gate.passed());
  const std::string place = kSum + ", on " + kAvx2;
  for (const std::string& text :
       {check_text(report, gate, {}), merge_text(report, known_list(), {})}) {
    EXPECT_THAT(text, HasSubstr("c differs from its 2 twins"));
    EXPECT_THAT(text, HasSubstr(place));
  }
  for (const std::string& json :
       {check_json(report, gate, {}), merge_json(report, known_list(), {})}) {
    EXPECT_THAT(json, HasSubstr(R"("twins":[{"machines":["c"],"outnumbered":true,"twins":3,)"));
  }
  EXPECT_EQ(failures_in(report, {.strict = true}), "odd-twin");
  EXPECT_EQ(change(twins_with("112"), twins_with("112"), {.strict = true}), "pass");
  EXPECT_EQ(change(twins_with("111"), twins_with("112"), {.strict = true}), "odd-twin");
}

}  // namespace
}  // namespace samebits::test
