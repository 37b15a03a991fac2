#include "fleet/absence.h"

#include <algorithm>

#include "reports/views/views.h"
#include "tests/reports/records.h"

namespace samebits::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

Report partial(const std::vector<Absentee>& absent) {
  return merge_runs({run_with(judged("1"), "a"), run_with(judged("1"), "b")}, absent);
}

const std::vector<Absentee> kThree{
    {.name = "c", .label = "a100", .why = Absence::slow, .detail = "stopped"},
    {.name = "d", .why = Absence::dead, .detail = "gone"},
    {.name = "e", .why = Absence::dead, .detail = "gone"}};

TEST(Absence, IsReadFromOneArgument) {
  EXPECT_EQ(fleet::parse_absentee("fe80::1:failed:exit 2: slow: disk"),
            (Absentee{.name = "fe80::1", .why = Absence::failed, .detail = "exit 2: slow: disk"}));
  EXPECT_EQ(fleet::parse_absentee("dead:slow"), (Absentee{.name = "dead", .why = Absence::slow}));
  for (const char* text : {"", "a", "a:", "a:late:x", ":dead:x"}) {
    EXPECT_THAT(error_of([text] { fleet::parse_absentee(text); }), HasSubstr("NAME:KIND:REASON"));
  }
}

TEST(Absence, AnExpectedMachineIsDeadUnlessSomethingIsKnownOfIt) {
  const Report report =
      fleet::with_absent(partial({kThree[0]}), {kThree[1]}, {"z", "a", "c", "d", "z"});
  EXPECT_THAT(report.absent, ElementsAre(kThree[0], kThree[1],
                                         AllOf(Field(&Absentee::name, "z"),
                                               Field(&Absentee::why, Absence::dead))));
}

TEST(Absence, SurvivesTheFileInAnyOrder) {
  const std::string text = serialize_report(partial(kThree));
  EXPECT_EQ(parse_report(text, "file").absent, kThree);
  EXPECT_EQ(serialize_report(partial({kThree[2], kThree[0], kThree[1], kThree[0]})), text);
}

TEST(Absence, LeadsTheSummary) {
  const std::string answer =
      "Partial: 3 of 5 machines gave no report (2 dead and 1 slow). Same bits";
  EXPECT_THAT(merge_text(partial(kThree), {}, {}),
              AllOf(StartsWith(answer), HasSubstr("\ndead: d and e: gone\nslow: c: stopped\n")));
  EXPECT_THAT(merge_text(partial(kThree), {}, {.verbose = true}), HasSubstr("slow: c (a100): "));
  EXPECT_THAT(merge_json(partial(kThree), {}, {}), HasSubstr(answer));
  EXPECT_THAT(merge_text(partial({}), {}, {}), StartsWith("Same bits"));
}

TEST(Absence, OfHundredsFitsAScreenAndStaysText) {
  std::vector<Absentee> absent(300);
  for (std::size_t i = 0; i < absent.size(); ++i) {
    absent[i] = {.name = "\033[2J" + std::to_string(i),
                 .detail = std::to_string(i) + std::string(400, '\n')};
  }
  const std::string text = merge_text(partial(absent), {}, {});
  EXPECT_LE(std::ranges::count(text, '\n'), 40);
  EXPECT_THAT(text, AllOf(HasSubstr("more absent machines"), Not(HasSubstr("\033"))));
}

}  // namespace
}  // namespace samebits::test
