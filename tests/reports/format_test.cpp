#include <unistd.h>

#include <array>
#include <bit>
#include <filesystem>
#include <limits>
#include <tuple>

#include "core/files.h"
#include "tests/reports/records.h"

namespace samebits::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

RunRecord every_field() {
  Outcome outcome = drawn("out1", "draws1");
  outcome.repeatable = false;
  outcome.errors = {.reference = 1, .reference_ulps = 2, .float64 = 3, .float64_ulps = 4};
  outcome.judgement = judgement(Verdict::precision, "tf32");
  outcome.judgement.evidence = Evidence::replay;
  outcome.judgement.requested_by = "matmul_tf32";
  outcome.judgement.detail = "ten bits";
  outcome.further = {judgement(Verdict::unproven, "", "tanh")};
  outcome.growth = {{.step = 1, .loss = 2.5, .from_float64 = 1e-8},
                    {.step = 2, .loss = 2, .from_float64 = 1e-7, .from_mpfr = 2e-7}};
  RunRecord run =
      run_of("a", {case_of(kSum, {{{kAvx2, kAvx512}, outcome}, {{kOwn}, failed(Status::hang)}}),
                   case_of("dot/x", {{{kAvx2}, judged("out2")}})});
  run.seconds = 61.5;
  run.suite_version = 7;
  run.filters = {"--suite adam"};
  run.environment = {{"MKL_CBWR", "AUTO"}};
  run.mpfr_rechecks = std::numeric_limits<std::uint64_t>::max();
  run.gpus = {untested_gpu()};
  run.skips = {{.family = "cub", .reason = "why", .remedy = "how", .broken = true}};
  run.backends[0].description = {
      .hardware = {{"h", "1"}}, .libraries = {{"l", "2"}}, .switches = {{"s", "3"}}};
  return run;
}

std::string sample() { return serialize_report({{every_field()}}); }

RunRecord round_trip(const RunRecord& run) {
  return parse_report(serialize_report({{run}}), "r.json").runs.at(0);
}

std::string refusal(const std::string& text) {
  return error_of([&] { parse_report(text, "r.json"); });
}

TEST(Format, KeepsEveryField) {
  const RunRecord before = every_field();
  const RunRecord run = round_trip(before);
  EXPECT_EQ(serialize_report({{run}}), serialize_report({{before}}));
  EXPECT_EQ(std::tie(run.name, run.started, run.seconds, run.samebits_version, run.suite_version,
                     run.selection),
            std::tie(before.name, before.started, before.seconds, before.samebits_version,
                     before.suite_version, before.selection));
  EXPECT_TRUE(std::tie(run.filters, run.machine, run.environment, run.mpfr_rechecks, run.gpus,
                       run.skips) == std::tie(before.filters, before.machine, before.environment,
                                              before.mpfr_rechecks, before.gpus, before.skips));
  EXPECT_TRUE(run.backends[0].description == before.backends[0].description);
  EXPECT_EQ(run.backends[0].promise, "portable-1");
  EXPECT_EQ(run.backends[1].rerun_arguments.at(1), "/my env/bin/python");
  const Outcome& outcome = run.cases.at(0)->results.at(0).outcome;
  EXPECT_EQ(outcome.draws_hash, "draws1");
  EXPECT_FALSE(outcome.repeatable);
  EXPECT_EQ(outcome.errors.float64_ulps, 4);
  EXPECT_EQ(outcome.judgement.evidence, Evidence::replay);
  EXPECT_EQ(outcome.judgement.requested_by, "matmul_tf32");
  EXPECT_EQ(outcome.judgement.detail, "ten bits");
  EXPECT_EQ(outcome.judgement.worst->float64, 1.125);
  EXPECT_EQ(outcome.further.at(0).operation, "tanh");
  EXPECT_EQ(outcome.growth.at(0).from_mpfr, std::nullopt);
  EXPECT_EQ(outcome.growth.at(1).from_mpfr, 2e-7);
  EXPECT_EQ(run.cases.at(0)->results.at(1).outcome->message, "no reason");
}

TEST(Format, KeepsEveryBitOfADouble) {
  std::vector<std::uint64_t> patterns{0,
                                      1,
                                      0x8000000000000000,
                                      0x7ff0000000000000,
                                      0xfff0000000000000,
                                      0x7ff8000000000000,
                                      0xfff8000000000000,
                                      0x7ff8000000000123,
                                      0x7fefffffffffffff,
                                      0x0010000000000000};
  for (std::uint64_t i = 1; i < 300; ++i) patterns.push_back(i * 0x9e3779b97f4a7c15);
  for (const std::uint64_t bits : patterns) {
    RunRecord run = run_with(judged("h"));
    run.seconds = std::bit_cast<double>(bits);
    EXPECT_EQ(std::bit_cast<std::uint64_t>(round_trip(run).seconds), bits);
  }
}

TEST(Format, SpellsOutBytesThatAreNotUtf8) {
  RunRecord run = run_with(failed(Status::crash, "caf\xc3\xa9 \xed\xa0\x80"), "host\xff");
  run.environment = {{"K\xfe", "\xc3"}};
  const RunRecord read = round_trip(run);
  EXPECT_EQ(read.name, "host\\xff");
  EXPECT_EQ(read.environment.at("K\\xfe"), "\\xc3");
  EXPECT_EQ(read.cases[0]->results[0].outcome->message, "caf\xc3\xa9 \\xed\\xa0\\x80");
  EXPECT_EQ(merge_runs({run, read}).runs.size(), 1U);
}

TEST(Format, PutsEachCaseOnALine) {
  EXPECT_THAT(sample(), AllOf(HasSubstr("\n{\"id\":\"sum/"), HasSubstr("\n{\"id\":\"dot/")));
}

TEST(Format, ReadsTheSameAfterReformatting) {
  std::string text = "\xef\xbb\xbf";
  for (const char c : sample()) text += c == '\n' ? std::string("\r\n\t  ") : std::string(1, c);
  text = replaced(text, R"("format":"samebits-report","version":3,)", "");
  text.insert(text.rfind('}'), R"(, "version": 3.0, "format": "samebits-report")");
  text = replaced(text, R"("reference":1.0)", R"("reference":1)");
  EXPECT_EQ(serialize_report(parse_report(text, "r.json")), sample());
  const Report zero = parse_report(replaced(sample(), "61.5", "-0"), "r.json");
  EXPECT_EQ(std::bit_cast<std::uint64_t>(zero.runs[0].seconds), 0x8000000000000000);
}

TEST(Format, RefusesEveryTruncation) {
  const std::string text = sample();
  for (std::size_t size = 0; size + 1 < text.size(); ++size) {
    ASSERT_THAT(refusal(text.substr(0, size)), HasSubstr("cannot read r.json: ")) << size;
  }
  EXPECT_THAT(refusal(text.substr(0, text.find("out2"))),
              HasSubstr("at runs[0].cases[1].results[0].output_hash: the file is truncated"));
}

TEST(Format, NamesThePlaceAndCauseOfDamage) {
  const std::vector<std::array<std::string, 3>> damages{
      {"samebits-report", "other", "not a samebits report"},
      {R"("version":3)", R"("version":4)", "version, 4, is newer"},
      {R"("version":3)", R"("version":0)", "at version: versions start at 1"},
      {R"("version":3)", R"("version":"1")", "at version: expected a whole number"},
      {R"("name":"a")", R"("name":3)", "at runs[0].name: expected text, found 3"},
      {R"("name":"a",)", "", R"(at runs[0]: the field "name" is missing)"},
      {R"("name":"a")", R"("name":"a","name":"b")", "runs[0].name: the field appears twice"},
      {R"("precision")", R"("fine\u001b")", R"(judgement.verdict: unknown verdict "fine\x1b")"},
      {R"("hang")", R"("late")", R"(cases[0].results[1].status: unknown status "late")"},
      {R"("further")", R"("farther")", R"(results[0]: unexpected field "farther")"},
      {R"("judged")", R"("unsupported")", "results[0]: unexpected field"},
      {R"("index":3)", R"("index":-3)", "worst.index: expected a whole number"},
      {R"("step":1)", R"("step":4294967297)", "step: expected a whole number below"},
      {R"("got":1.5)", R"("got":"infinity")", "worst.got: expected a number"},
      {R"("got":1.5)", R"("got":1e999)", "not JSON"},
      {R"("out1")", R"("")", "output_hash: it must not be empty"},
      {"dot/x", kSum, "at runs[0].cases[1]: duplicate case"},
      {R"(["samebits-cpu/avx2/t1"])", R"(["x"])",
       R"(cases[0]: a result names unknown backend "x")"},
      {R"(["samebits-cpu/avx2/t1"])", R"(["torch-cpu/avx2/t1"])", "two results name backend"},
      {R"(["samebits-cpu/avx2/t1"])", "[]", "at least one backend"},
      {R"("name":"samebits-cpu/avx2/t1")", R"("name":"torch-cpu/avx2/t1")", "duplicate backend"},
      {R"("cases":[)", R"("cases":[null,)", "at runs[0].cases[0]: expected an object"},
      {R"("AUTO")", "true", "environment.MKL_CBWR: expected text"},
      {R"("AUTO")", std::string(100000, '['), "nested deeper than the limit of 16"}};
  for (const auto& [from, to, cause] : damages) {
    EXPECT_THAT(refusal(replaced(sample(), from, to)),
                AllOf(HasSubstr("r.json"), HasSubstr(cause)));
  }
}

TEST(Format, RefusesOtherFiles) {
  EXPECT_THAT(refusal(""), HasSubstr("it is empty"));
  EXPECT_THAT(refusal("[1]"), HasSubstr("not a samebits report"));
  EXPECT_THAT(refusal("<html>\033"), AllOf(HasSubstr("not JSON"), Not(HasSubstr("\033"))));
  EXPECT_THAT(refusal(sample() + sample()), HasSubstr("not JSON"));
  EXPECT_THAT(refusal(sample() + '\0' + sample()), HasSubstr("is zero"));
  EXPECT_THAT(refusal(R"({"format":"samebits-report","version":1,"runs":[]})"),
              HasSubstr("at least one run"));
  EXPECT_THAT(refusal(R"({"format":"samebits-report","runs":[{"cases":[{"new":1}]}],"version":4})"),
              HasSubstr("newer"));
}

class Files : public ::testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder); }
  void TearDown() override { std::filesystem::remove_all(folder); }
  std::filesystem::path folder = ::testing::TempDir() + "reports-" + std::to_string(getpid());
};

TEST_F(Files, MergeIgnoresOrderAndCopiesAndKeepsNamesakes) {
  const auto a = folder / "a";
  const auto b = folder / "b";
  const auto namesake = folder / "c";
  const auto merged = folder / "merged";
  save_report(a, {{run_with(judged("1"), "a")}});
  save_report(b, {{run_with(judged("2"), "b")}});
  save_report(namesake, {{run_with(judged("3"), "a")}});
  save_report(merged, load_reports({a, b, namesake}));
  const std::string text = read_file(merged, kMostReportBytes);
  EXPECT_EQ(load_reports({merged}).runs.size(), 3U);
  EXPECT_EQ(serialize_report(load_reports({namesake, b, a, a})), text);
  EXPECT_EQ(serialize_report(load_reports({merged})), text);
  EXPECT_EQ(serialize_report(load_reports({b, merged, merged})), text);
}

TEST_F(Files, AnOversizedOrAbsentFileIsNamed) {
  write_file_atomically(folder / "big", "{");
  std::filesystem::resize_file(folder / "big", kMostReportBytes + 1);
  EXPECT_THAT(error_of([&] { load_reports({folder / "big"}); }),
              HasSubstr("big: it is over the limit"));
  EXPECT_THAT(error_of([&] { load_reports({folder / "none"}); }), HasSubstr("none: No such file"));
}

TEST(Format, TheStoredComparisonIsRecomputed) {
  const std::string text =
      serialize_report(report_of({run_with(judged("1"), "a"), run_with(judged("2"), "b")}));
  const std::string stored = R"({"case":")" + kSum + R"(","verdict":"rounding")";
  ASSERT_THAT(text, HasSubstr(stored));
  const std::string edited = replaced(text, stored, replaced(stored, "rounding", "bug"));
  EXPECT_EQ(serialize_report(parse_report(edited, "r.json")), text);
  EXPECT_THAT(sample(), Not(HasSubstr("comparison")));
}

}  // namespace
}  // namespace samebits::test
