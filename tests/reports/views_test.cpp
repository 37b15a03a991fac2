#include "reports/views/views.h"

#include <algorithm>
#include <sstream>

#include "core/process.h"
#include "reports/text.h"
#include "tests/reports/records.h"

namespace samebits::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

const Outcome kBug = judged("2", judgement(Verdict::bug, "dropped-term"));
const Outcome kKnown = judged("3", judgement(Verdict::bug, "overflow"));

std::string check_view(const Report& report, const GateOptions& gate = {},
                       const ViewOptions& options = {}) {
  return check_text(report, check(report, known_list(), gate), options);
}

std::vector<std::string> screens(const Report& report, const ViewOptions& options = {}) {
  return {run_text(report, known_list(), options), merge_text(report, known_list(), options),
          check_view(report, {}, options)};
}

std::vector<std::string> objects(const Report& report) {
  return {run_json(report, known_list(), {}), merge_json(report, known_list(), {}),
          check_json(report, check(report, known_list(), {}), {})};
}

// Our kernels differ from PyTorch's in every case, as they do in life.
RunRecord machine(const std::string& name, const std::string& hash, const std::string& blas) {
  const Result own{{kOwn, kOwnScalar}, judged("own")};
  return run_of(name,
                {case_of(kSum, {{{kAvx2}, judged("1")}, {{kAvx512}, judged("2")}, own}),
                 case_of("adam/float32", {{{kAvx2, kAvx512}, judged(hash)}, own}),
                 case_of("dropout/float32",
                         {{{kAvx2, kAvx512}, drawn("1", "mt")}, {{kOwn}, drawn("2", "philox")}})},
                "2.14.1", blas);
}

TEST(Views, AMergeAnswersForPyTorchWhateverOurKernelsGive) {
  const Report report = report_of({machine("a", "1", "MKL"), machine("b", "2", "OpenBLAS")});
  EXPECT_THAT(
      merge_text(report, {}, {}),
      AllOf(StartsWith(
                "Only rounding across 2 machines. PyTorch gave different bits in 2 of 3 cases"),
            ContainsRegex("\nadam +1 +- +1 +rounding +build\n"),
            ContainsRegex("\nsum +1 +- +1 +rounding +ISA\n"),
            ContainsRegex("\ndropout +1 +1 +- +identical\n"),
            HasSubstr("on each machine), 1 of 3 cases differ"),
            HasSubstr("The portable-1 kernels gave the same bits"), Not(HasSubstr("rng-layout"))));
  EXPECT_THAT(merge_text(report, {}, {.verbose = true}),
              AllOf(HasSubstr("dropout/float32: state (rng-layout)"),
                    HasSubstr("  1  a: torch-cpu/avx2/t1; b: torch-cpu/avx2/t1\n")));
  EXPECT_THAT(merge_json(report, {}, {}), StartsWith(R"({"verdict":"rounding","cause":null)"));
}

TEST(Views, AMergeOfEqualBitsOrOtherDrawsSaysSo) {
  const Report same = report_of({run_with(judged("1"), "a"), run_with(judged("1"), "b")});
  EXPECT_THAT(merge_text(same, {}, {}), StartsWith("Same bits across 2 machines"));
  EXPECT_THAT(merge_json(same, {}, {}), StartsWith(R"({"verdict":"identical","cause":null)"));
  const Report draws = report_of({run_with(drawn("1", "x"), "a"), run_with(drawn("2", "y"), "b")});
  EXPECT_THAT(merge_text(draws, {}, {}),
              AllOf(StartsWith("No new fault"), HasSubstr("not a mistake")));
  EXPECT_THAT(merge_json(draws, {}, {}), StartsWith(R"({"verdict":"state","cause":"rng-layout")"));
}

TEST(Views, AMergeWithNothingInCommonClaimsNothing) {
  const Report report =
      report_of({run_with(judged("1")), run_of("b", {case_of("dot/x", {{{kAvx2}, judged("1")}})})});
  EXPECT_THAT(merge_text(report, {}, {}),
              AllOf(StartsWith("Nothing to compare"),
                    HasSubstr("Left out: 2 cases that only one machine ran")));
  EXPECT_THAT(merge_json(report, {}, {}), StartsWith(R"({"verdict":"unproven")"));
}

TEST(Views, KnownFindingsLeaveAMachineHealthy) {
  const Report report = report_of(
      {run_of("a", {case_of(kSum, {{{kAvx2, kThreaded}, kKnown}, {{kAvx512}, judged("1")}})})});
  EXPECT_THAT(run_text(report, known_list(), {}),
              AllOf(StartsWith("Healthy"),
                    HasSubstr("sum-overflows: bug (overflow) in sum, 2 results in 1 case")));
  EXPECT_THAT(run_text(report, known_list(), {.verbose = true}),
              HasSubstr("Workaround: Use float64."));
  EXPECT_THAT(run_text(report, {}, {}), StartsWith("Problems found: a bug in 1 case"));
  EXPECT_THAT(check_view(report), StartsWith("Passed"));
  EXPECT_THAT(check_view(report, {.strict = true}),
              StartsWith("Failed: a known finding in 1 case"));
  for (const std::string& object : objects(report)) {
    EXPECT_THAT(object, AllOf(StartsWith(R"({"verdict":"rounding")"),
                              HasSubstr(R"("known":[{"name":"sum-overflows","verdict":"bug")")));
  }
}

TEST(Views, AKnownFindingHidesNoNewOne) {
  Outcome both = kKnown;
  both.further = {judgement(Verdict::precision, "drift")};
  const Report report = report_of({run_with(both, "a"), run_with(both, "b")});
  for (const std::string& text : screens(report))
    EXPECT_THAT(text, HasSubstr("unrequested precision in 1 case"));
  for (const std::string& object : objects(report)) {
    EXPECT_THAT(object, StartsWith(R"({"verdict":"precision","cause":"drift")"));
  }
}

TEST(Views, AFindingShowsItsEvidenceAndRerunsWithOneCommand) {
  const Report report = report_of({run_of("a", {case_of(kSum, {{{kAvx2}, kKnown}})}, "2.17.0")});
  const std::string command = "scripts/samebits run --case " + kSum + " --backend " + kAvx2 +
                              " --python '/my env/bin/python'\n";
  for (const std::string& text : screens(report, {.program = "scripts/samebits"})) {
    EXPECT_THAT(
        text,
        AllOf(HasSubstr("bug (overflow) in sum"), HasSubstr("known in torch 2.6 to 2.16"),
              HasSubstr("out[3]: got 1.5, true value 1.25, allowance 0.001"), HasSubstr(command)));
  }
}

TEST(Views, NeitherACrashNorAnEmptyRunReadsAsHealthy) {
  for (const std::string& object : objects(report_of({run_with(failed(Status::crash))}))) {
    EXPECT_THAT(object, StartsWith(R"({"verdict":"bug","cause":"crash")"));
  }
  for (const std::string& text : screens(report_of({run_of("a", {})})))
    EXPECT_THAT(text, HasSubstr("nothing judged in 1 run"));
  EXPECT_THAT(run_text(report_of({run_with(judged("1", judgement(Verdict::unproven)))}), {}, {}),
              AllOf(StartsWith("Nothing proven"), HasSubstr("1 unproven")));
}

TEST(Views, AnUntestedGpuLeads) {
  RunRecord run = run_with(kBug);
  run.gpus = {untested_gpu()};
  for (const std::string& text : screens(report_of({run}))) {
    EXPECT_THAT(
        text,
        StartsWith(
            "GPU not tested: TITAN V: too old for CUDA 13\n  Remedy: install a CUDA 12 build\n"));
  }
  EXPECT_THAT(check_view(report_of({run})), HasSubstr("add --allow-untested-gpu"));
}

TEST(Views, ARunShowsRepeatsGrowthAndSkips) {
  Outcome training = judged("1");
  training.repeatable = false;
  training.errors = {.reference = 0.5, .reference_ulps = 7, .float64 = 0.25, .float64_ulps = 3};
  training.growth = {{.step = 1, .loss = 2, .from_float64 = 1e-8},
                     {.step = 9, .loss = 1, .from_float64 = 3e-7, .from_mpfr = 4e-7}};
  RunRecord run =
      run_of("a", {case_of("train/float32", {{{kAvx2}, training},
                                             {{kAvx512}, judged("2")},
                                             {{kOwn}, failed(Status::unsupported, "no kernel")}})});
  run.skips = {{.family = "cub", .reason = "no toolkit"}};
  EXPECT_THAT(
      run_text(report_of({run}), {}, {}),
      AllOf(HasSubstr("a: PyTorch 2.14.1+cu130 (MKL 2025), Xeon"),
            ContainsRegex("rounding +unsupported\n"), HasSubstr("between backends in 1 of 1 case"),
            HasSubstr("1 case changed between repeats"),
            HasSubstr("1e-08 after step 1 and 3e-07 after step 9"),
            HasSubstr("Skipped cub: no toolkit")));
  EXPECT_THAT(
      case_details_text(report_of({run}), {}, {}),
      AllOf(HasSubstr("error 0.5 (7 ULPs) against the reference, 0.25 (3 ULPs) against float64"),
            HasSubstr("float64 gives 1.125"), ContainsRegex("9 +1 +3.00e-07 +4.00e-07\n"),
            HasSubstr("unsupported: no kernel")));
}

// Every part of a screen at once, with `noise` in all the text.
Report crowded(int machines, const std::string& noise) {
  std::vector<RunRecord> runs;
  for (int i = 0; i < machines; ++i) {
    std::vector<CaseRecord> cases;
    for (int j = 0; j < 45; ++j) {
      const std::string operation = "op" + std::to_string(j) + noise.substr(0, 12);
      Outcome outcome =
          judged(noise + std::to_string(i),
                 judgement(j % 2 == 0 ? Verdict::bug : Verdict::unproven, noise, operation));
      outcome.judgement.detail = outcome.judgement.worst->output = noise;
      outcome.repeatable = false;
      outcome.growth = {{.step = 1}};
      cases.push_back(case_of(
          operation, {{{"torch-cpu/isa" + std::to_string(j) + noise.substr(0, 12)}, outcome},
                      {{kAvx2}, failed(j % 3 == 0 ? Status::crash : Status::unsupported, noise)}}));
    }
    cases.push_back(case_of(kSum, {{{kAvx2}, kKnown}}));
    RunRecord& run = runs.emplace_back(run_of(noise, cases, "2.14.1" + noise, noise));
    const std::string own = std::to_string(i) + noise;
    run.gpus = {{.name = own, .reason = noise, .remedy = noise}};
    run.skips = {{.family = own, .reason = noise},
                 {.family = own, .reason = noise, .broken = true}};
    run.selection = run.machine["cpu"] = own;
  }
  return report_of(runs);
}

TEST(Views, FitOneScreenHoweverMuchIsWrong) {
  for (const int machines : {1, 50}) {
    for (const std::string& text : screens(crowded(machines, std::string(300, 'w')))) {
      std::istringstream lines(text);
      int count = 0;
      for (std::string line; std::getline(lines, line); ++count) {
        EXPECT_TRUE(line.size() <= 100 || line.starts_with("  samebits run")) << line;
      }
      EXPECT_LE(count, 40) << text;
      EXPECT_THAT(text, AllOf(HasSubstr("samebits run --case"), HasSubstr("--verbose")));
    }
  }
}

TEST(Views, VerboseLeavesNoFindingOut) {
  const Report report = crowded(1, "");
  EXPECT_THAT(check_view(report), Not(HasSubstr("--case op44 ")));
  const std::string text = check_view(report, {}, {.verbose = true});
  for (int i = 0; i < 45; ++i) EXPECT_THAT(text, HasSubstr("--case op" + std::to_string(i) + " "));
}

TEST(Views, NoControlCharacterGetsThrough) {
  const Report report = crowded(2, "\033[2J\r\x7f\xc2\x9b\xff\xe2\x80\xae\n\a");
  std::vector<std::string> texts = objects(report);
  texts.push_back(case_details_text(report, known_list(), {}));
  for (const bool verbose : {false, true}) {
    for (const std::string& text : screens(report, {.verbose = verbose})) texts.push_back(text);
  }
  for (const std::string& text : texts) {
    EXPECT_TRUE(
        std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
    EXPECT_THAT(text, Not(HasSubstr("\n\\x07")));
  }
  EXPECT_THAT(run_text(report_of({run_with(kBug)}), {}, {.colour = true}),
              StartsWith("\033[1;31mProblems"));
}

TEST(Views, AShellReadsARerunCommandBackWordForWord) {
  const std::vector<std::string> words{"it's $HOME; `x` *", "tab\t'\\ $HOME\n\xff", ""};
  std::vector<std::string> arguments{"%s|"};
  arguments.insert(arguments.end(), words.begin(), words.end());
  const std::string line = command_line("printf", arguments);
  EXPECT_EQ(printable(line), line);
  Process shell({.arguments = {"bash", "-c", line}});
  ASSERT_TRUE(shell.wait(std::chrono::seconds(60)));
  EXPECT_EQ(shell.output(), words[0] + "|" + words[1] + "||");
}

}  // namespace
}  // namespace samebits::test
