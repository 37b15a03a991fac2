#include "tests/reports/gate/support.h"

namespace samebits::test {
namespace {

constexpr std::chrono::sys_days kToday = std::chrono::year(2030) / 1 / 31;

std::string under(const std::string& toml, const Report& report, GateOptions options = {}) {
  const Policy policy = parse_policy(toml, "p.toml");
  options.policy = &policy;
  options.today = kToday;
  return failures_in(report, options);
}

std::string notes_under(const std::string& toml, const Report& report) {
  const Policy policy = parse_policy(toml, "p.toml");
  std::string text;
  for (const PolicyNote& note :
       check(report, known_list(), {.policy = &policy, .today = kToday}).policy_notes) {
    text += note.place + " " + std::string(name_of(note.kind)) + ": " + note.text + "\n";
  }
  return text;
}

std::string refusal_of(const std::string& toml) {
  return error_of([&] { parse_policy(toml, "p.toml"); });
}

std::string known_until(const std::string& day, const std::string& keys = "cases = 'sum/*'") {
  return "[[known]]\n" + keys + "\nreason = 'reported'\nexpires = " + day + "\n";
}

TEST(PolicyFile, SuggestsWhatWasMeant) {
  EXPECT_THAT(
      refusal_of("\n[[require]]\nbakends = ['x']"),
      StartsWith(R"(p.toml:3: unknown key "bakends" in [require]; did you mean "backends"?)"));
  EXPECT_THAT(refusal_of("[[known_findings]]"),
              StartsWith(R"(p.toml:1: unknown table "known_findings"; did you mean "known"?)"));
  EXPECT_THAT(refusal_of("[allow]\nprecision = 'TF32'"), HasSubstr(R"(did you mean "tf32"?)"));
  EXPECT_THAT(refusal_of(known_until("2030-01-01", "verdict = 'bugs'")),
              HasSubstr(R"(:2: unknown value "bugs" for verdict; did you mean "bug"?)"));
  EXPECT_THAT(refusal_of(known_until("2030-01-01", "cause = 'drfit'")), HasSubstr(R"("drift"?)"));
  EXPECT_THAT(refusal_of("colour = 1"), HasSubstr("The choices are: require, equal_bits"));
}

TEST(PolicyFile, RefusesWhatIsIncompleteOrOfTheWrongType) {
  EXPECT_THAT(refusal_of("[[known]]\ncases = 'x'\nexpires = 2030-01-01"),
              HasSubstr("needs reason"));
  EXPECT_THAT(refusal_of("[[known]]\ncases = 'x'\nreason = 'y'"), HasSubstr("needs expires"));
  EXPECT_THAT(refusal_of(known_until("2030-01-01", "")), HasSubstr("would excuse everything"));
  for (const char* day : {"'31/01/2030'", "'2030-02-30'", "20300131", "2030-01-31T00:00:00Z"}) {
    EXPECT_THAT(refusal_of(known_until(day)), StartsWith("p.toml:4: expires must be a day"));
  }
  EXPECT_THAT(refusal_of("[require]\nbackends = []"), HasSubstr("empty list"));
  EXPECT_THAT(refusal_of("[require]\nbackends = [1]"), HasSubstr("must be text"));
  EXPECT_THAT(refusal_of("require = ['torch-cpu']"), HasSubstr("must be a table"));
  EXPECT_THAT(refusal_of("[absent]\nmax = -1"), HasSubstr("whole number"));
  EXPECT_THAT(refusal_of("[absent]\nmax_percent = nan"), HasSubstr("from 0 to 100"));
  EXPECT_THAT(refusal_of("[twins]\nmust_agree = 'no'"), HasSubstr("true or false"));
  EXPECT_THAT(refusal_of("\n\n[require"), StartsWith("p.toml:3: not TOML"));
}

TEST(PolicyFile, HasLimits) {
  std::string dotted = "a";
  for (int i = 0; i < 200'000; ++i) dotted += ".a";
  EXPECT_THAT(refusal_of(dotted + " = 1"), HasSubstr("nested deeper"));
  EXPECT_THAT(refusal_of("x = '''a''''\n[" + dotted + "]"), StartsWith("p.toml:2: it is nested"));
  EXPECT_THAT(refusal_of("a = " + std::string(100, '[')), HasSubstr("nested deeper"));
  EXPECT_THAT(refusal_of(std::string(kMostPolicyBytes + 1, '#')), HasSubstr("over the limit"));
  EXPECT_EQ(refusal_of("# it's ..........\n[require]\nbackends = \"\\\"[[[[[[[[[..........\""),
            "no error");
}

TEST(PolicyFile, ReadsTheSameFromWindows) {
  const Policy policy = parse_policy(
      "\xef\xbb\xbf[[known]]\r\ncases = ['x']\r\nreason = 'y'\r\nexpires = '2030-01-31'\r\n", "p");
  EXPECT_EQ(policy.known.at(0).expires, kToday);
  EXPECT_THAT(policy.known.at(0).scope.cases, ElementsAre("x"));
}

TEST(Policy, RequiresBackendsThatJudgedSomething) {
  const Report report = report_of({labelled(on({kAvx2, "torch-cuda/cuda0/tf32-on"}), "gpu"),
                                   beside_a_sound_one(failed(Status::unsupported))});
  EXPECT_EQ(under("[require]\nbackends = ['torch-cpu']", report), "pass");
  EXPECT_EQ(under("[require]\nbackends = ['torch-cuda']\nlabels = 'gpu'", report), "pass");
  EXPECT_EQ(under("[require]\nbackends = ['*/avx2/*']", report), "required-backend");
  EXPECT_EQ(
      under("[require]\nbackends = ['torch-cuda']", report, {.baseline = &report, .accept = true}),
      "required-backend");
  EXPECT_EQ(under("[require]\nbackends = '*'\nlabels = ['gpu', 'gup']", report),
            "unmatched-demand");
}

TEST(Policy, DemandsEqualBits) {
  const std::string demand = "[[equal_bits]]\ncases = 'sum/*'\n";
  const Report by_backend = report_of({beside_a_sound_one(judged("9"))});
  const Report by_machine = report_of({run_with(kSound), run_with(judged("9"), "b")});
  EXPECT_EQ(under(demand, report_of({on({kAvx2, kAvx512})})), "pass");
  EXPECT_EQ(under(demand, by_backend, {.baseline = &by_backend, .accept = true}), "unequal-bits");
  EXPECT_EQ(under(demand, by_machine), "unequal-bits");
  EXPECT_EQ(under(demand + "across = 'machines'", by_backend), "pass");
  EXPECT_EQ(under(demand + "across = 'machines'", by_machine), "unequal-bits");
  EXPECT_EQ(under(demand + "across = 'backends'", by_machine), "pass");
  EXPECT_EQ(under(demand + "across = 'backends'", by_backend), "unequal-bits");
  EXPECT_EQ(under(demand + "backends = '*/avx2/*'", by_backend), "pass");
  EXPECT_THAT(notes_under(demand + "backends = '*/avx2/*'", by_backend),
              HasSubstr("nothing to compare"));
  EXPECT_EQ(under("[equal_bits]\ncases = ['sun/*']", by_backend), "unmatched-demand");
  Outcome unsteady = kSound;
  unsteady.repeatable = false;
  EXPECT_EQ(under(demand, report_of({run_with(unsteady)})), "unequal-bits");
}

TEST(Policy, DemandsTheBaselinesBitsOnlyIfAsked) {
  const std::string demand = "[[equal_bits]]\ncases = 'sum/*'\n";
  const Report before = report_of({run_with(kSound)});
  const Report now = report_of({run_with(judged("9"))});
  EXPECT_EQ(under(demand, now, {.baseline = &before}), "pass");
  EXPECT_EQ(under(demand + "across = 'baseline'", now, {.baseline = &before}), "unequal-bits");
  EXPECT_EQ(under(demand + "across = 'baseline'", now, {.baseline = &before, .accept = true}),
            "pass");
}

TEST(Policy, AllowsOnePrecisionModeAndNoBug) {
  const std::string allow = "[[allow]]\nprecision = 'drift'\n";
  const Report drifting = report_of({run_with(kDrift)});
  EXPECT_EQ(under(allow, drifting, {.strict = true}), "pass");
  EXPECT_EQ(under(allow + "cases = 'dot/*'", drifting), "precision");
  EXPECT_EQ(under("[allow]\nprecision = 'tf32'", drifting), "precision");
  EXPECT_EQ(under(allow, report_of({run_with(judged("2", judgement(Verdict::bug, "drift")))})),
            "bug");
  EXPECT_THAT(notes_under(allow, report_of({run_with(kSound)})), StartsWith("p.toml:1 unused"));
}

TEST(Policy, ExcusesAKnownFindingThroughItsLastDay) {
  const Report faulty = report_of({run_with(kBug)});
  EXPECT_EQ(under(known_until("2030-01-31"), faulty, {.strict = true}), "pass");
  EXPECT_EQ(under(known_until("2030-01-30"), faulty), "bug");
  EXPECT_EQ(under(known_until("2030-01-30"), faulty, {.baseline = &faulty, .accept = true}), "bug");
  EXPECT_EQ(under(known_until("2030-01-30") + known_until("2031-01-01"), faulty), "pass");
  EXPECT_EQ(under(known_until("2030-01-30"), report_of({run_with(kSound)})), "pass");
  EXPECT_THAT(notes_under(known_until("2030-01-30"), faulty), HasSubstr("expired on 2030-01-30"));
  EXPECT_THAT(notes_under(known_until("2030-02-14"), faulty), StartsWith("p.toml:1 expiring"));
  EXPECT_THAT(notes_under(known_until("2030-02-15"), faulty), StartsWith("p.toml:1 applied"));
}

TEST(Policy, AKnownFindingExcusesOnlyWhatItNames) {
  const Report faulty = report_of({run_with(kBug)});
  for (const char* keys :
       {"cases = 'dot/*'", "backends = 'samebits-cpu'", "labels = 'gpu'", "machines = 'b'",
        "cause = 'crash'", "operation = 'dot'", "cases = '*'\nverdict = 'precision'"}) {
    EXPECT_EQ(under(known_until("2031-01-01", keys), faulty), "bug") << keys;
    EXPECT_THAT(notes_under(known_until("2031-01-01", keys), faulty),
                HasSubstr("no longer matches"));
  }
  EXPECT_THAT(notes_under(known_until("2031-01-01", "cases = ['sum/*', 'dot/*']"), faulty),
              HasSubstr(R"(cases = "dot/*" no longer matches)"));
  const Report partial = with_absent({run_with(kSound)}, {"b"});
  EXPECT_EQ(under(known_until("2031-01-01", "machines = 'b'"), partial), "absent");
  EXPECT_EQ(under(known_until("2031-01-01", "machines = 'b'\ncause = 'absent'"), partial), "pass");
}

TEST(Policy, ToleratesAFewAbsentMachinesButNotAFewMoreEachNight) {
  const Report one = with_absent({run_with(kSound)}, {"x"});
  const Report two = with_absent({run_with(kSound)}, {"x", "y"});
  EXPECT_EQ(under("[absent]\nmax = 1", one), "pass");
  EXPECT_EQ(under("[absent]\nmax = 1", two), "absent; absent");
  EXPECT_EQ(under("[absent]\nmax = 1", two, {.baseline = &one}), "absent");
  EXPECT_EQ(under("[absent]\nmax_percent = 50", one), "pass");
  EXPECT_EQ(under("[absent]\nmax = 1\nmax_percent = 49.5", one), "absent");
}

TEST(Policy, MakesTwinsAgree) {
  const Report report = report_of({run_with(kSound), run_with(judged("9"), "b")});
  EXPECT_EQ(under("[twins]\nmust_agree = false", report), "pass");
  EXPECT_EQ(under("[twins]\nmust_agree = true", report, {.baseline = &report}),
            "odd-twin; odd-twin");
}

}  // namespace
}  // namespace samebits::test
