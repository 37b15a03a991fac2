#include "reports/settings.h"
#include "reports/views/views.h"
#include "tests/reports/gate/support.h"

namespace samebits::test {
namespace {

using ::testing::AllOf;

RunRecord upgraded(const Outcome& outcome, const std::string& name = "a") {
  return run_of(name, {case_of(kSum, {{{kAvx2}, outcome}})}, "2.15.0");
}

Outcome in_lanes(const std::string& lanes) {
  Outcome outcome = judged(lanes);
  outcome.judgement.measured = {{"order", lanes + " lanes"}, {"order_print", lanes}};
  return outcome;
}

// On one line, so that a phrase is found wherever the screen ends.
std::string morning(std::vector<RunRecord> before, std::vector<RunRecord> now) {
  const Report baseline = report_of(std::move(before));
  const Report report = report_of(std::move(now));
  std::string text = check_text(report, check(report, known_list(), {.baseline = &baseline}), {});
  std::ranges::replace(text, '\n', ' ');
  text.erase(std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; }).begin(),
             text.end());
  return text;
}

TEST(Settings, ListsWhatChangedAndNoIdentity) {
  RunRecord before = run_with(kSound);
  before.environment = {{"MKL_CBWR", "AVX2"}};
  before.backends[0].description.hardware = {{"pci", "0000:3b:00.0"}};
  RunRecord now = labelled(named(before, "b"), "other");
  now.started = "later";
  now.backends[0].description.hardware["pci"] = "0000:5e:00.0";
  EXPECT_THAT(settings_between(before, before.backends[0], now, now.backends[0]), IsEmpty());
  EXPECT_EQ(setup_of(before) + setup_of(before.backends[0]),
            setup_of(now) + setup_of(now.backends[0]));

  now.environment.clear();
  now.machine["cores"] = "8";
  now.machine["kernel"] = "6.1";
  now.backends[0].description.libraries["cuda_driver"] = "13.0";
  now.backends[0].description.libraries["torch"] = "2.15.0";
  now.backends[0].description.switches["matmul_tf32"] = "on";
  EXPECT_THAT(settings_between(before, now),
              ElementsAre(SettingChange{SettingKind::hardware, "cores", "2", "8"},
                          SettingChange{SettingKind::system, "kernel", "", "6.1"},
                          SettingChange{SettingKind::environment, "MKL_CBWR", "AVX2", ""}));
  EXPECT_EQ(changes_text(settings_between(before, before.backends[0], now, now.backends[0]), 3),
            "torch 2.14.1+cu130 -> 2.15.0, cuda_driver (none) -> 13.0, matmul_tf32 (none) -> on "
            "and 3 more");
}

TEST(Changes, NameTheMeasuredCauseAndTheSetting) {
  const std::string text = morning({run_with(in_lanes("8"))}, {upgraded(in_lanes("16"))});
  EXPECT_THAT(text, StartsWith("Passed: bits changed, still valid, because of order (1 case). "
                               "Changed: torch 2.14.1+cu130 -> 2.15.0."));
  EXPECT_THAT(text, HasSubstr("16 lanes now, 8 lanes before"));
  EXPECT_THAT(text, Not(HasSubstr("nothing recorded")));
  EXPECT_THAT(morning({run_with(drawn("1", "x"))}, {upgraded(drawn("2", "y"))}),
              HasSubstr("because of rng-layout"));
  EXPECT_THAT(morning({run_with(kBug)}, {upgraded(kSound)}), HasSubstr("because of mended"));
}

TEST(Changes, ClaimNothingThatWasNotMeasured) {
  const std::string unmeasured = morning({run_with(kSound)}, {upgraded(judged("9"))});
  EXPECT_THAT(unmeasured, HasSubstr("no cause was measured in 1 case"));
  EXPECT_THAT(unmeasured, Not(HasSubstr("because of")));
  const std::string unproven = morning({run_with(kSound)}, {upgraded(kUnproven)});
  EXPECT_THAT(unproven, HasSubstr("Bits changed in 1 unproven result"));
  EXPECT_THAT(unproven, Not(HasSubstr("valid")));
  EXPECT_THAT(morning({run_with(kSound)}, {upgraded(kKnown)}), Not(HasSubstr("valid")));
}

// Each of these passes, and would then be the baseline, so this is the one night to say it.
TEST(Changes, APassOwnsUpToWhatIsWorseOrLess) {
  const RunRecord a = run_with(kSound);
  const RunRecord b = run_with(kSound, "b");
  EXPECT_THAT(morning({a}, {b}), StartsWith("Passed: nothing got worse or went missing."));
  for (const Outcome& worse : {kUnproven, kKnown, judged("1", judgement(Verdict::unproven))}) {
    EXPECT_THAT(morning({a}, {run_with(worse)}),
                AllOf(StartsWith("Passed: nothing fails."), HasSubstr("1 sound result became")));
  }
  EXPECT_THAT(morning({a, b}, {a}), AllOf(StartsWith("Passed: nothing got worse. "),
                                          HasSubstr("1 machine left without a replacement")));
  EXPECT_THAT(morning({a, b}, {a, labelled(b, "new")}),
              AllOf(HasSubstr("The baseline lacks 1 label"),
                    HasSubstr("the label is new: new on b"), Not(HasSubstr("joined"))));

  CaseRecord redrawn = case_of(kSum, {{{kAvx2}, kSound}});
  redrawn.input_hash = "other";
  RunRecord newer = run_of("a", {redrawn});
  ++newer.suite_version;
  EXPECT_THAT(morning({a}, {newer}), AllOf(StartsWith("Passed: no result could be compared"),
                                           HasSubstr("differ in inputs: 1 case " + kSum)));
}

TEST(Changes, SayWhenNothingRecordedDid) {
  EXPECT_THAT(morning({run_with(kSound)}, {run_with(judged("9"))}),
              HasSubstr("1 result changed bits though nothing recorded did"));
  Outcome atomic = judged("9");
  atomic.repeatable = false;
  EXPECT_THAT(morning({run_with(kSound)}, {run_with(atomic)}),
              Not(HasSubstr("though nothing recorded did")));
}

TEST(Changes, ComeWithARegressionAndFoldOverMachines) {
  const std::string text = morning({run_with(kSound), run_with(kSound, "b"), run_with(kSound, "c")},
                                   {upgraded(kSound), upgraded(kBug, "b"), upgraded(kSound, "c")});
  EXPECT_THAT(text, StartsWith("Failed against the baseline: a bug in 1 case (b)."));
  EXPECT_THAT(text, HasSubstr(kSum + " on " + kAvx2 + ", machine b"));
  EXPECT_THAT(text, HasSubstr("changed on b: torch 2.14.1+cu130 -> 2.15.0"));
  EXPECT_THAT(text, HasSubstr("Changed on a and c: torch 2.14.1+cu130 -> 2.15.0 no bits changed"));
}

}  // namespace
}  // namespace samebits::test
