#include "fleet/roll_call.h"

#include "reports/names.h"
#include "tests/reports/records.h"

namespace samebits::test {
namespace {

using ::testing::StartsWith;

const fleet::Message kEnded{{"event", "ended"}, {"status", "0"}};
const fleet::Message kDied{{"event", "died"}, {"death_message", "no heartbeat"}};

fleet::Message part(const std::string& text) { return {{"event", "part"}, {"text", text}}; }

fleet::Message lost(const std::string& error) {
  return {{"event", "lost"}, {"error", error}, {"message", "two\nlines"}};
}

std::string report_text(const std::string& name) {
  return serialize_report(report_of({run_with(judged("1"), name)}));
}

// Of the node "a", after these messages and then the end of all waiting.
std::string fate_after(const std::vector<fleet::Message>& messages, bool alive = true) {
  fleet::RollCall roll({{.id = "1", .name = "a", .alive = alive, .death = "gone"}},
                       std::chrono::seconds(90),
                       {.reported = [](const auto&, const auto&) {}, .absent = [](const auto&) {}});
  for (fleet::Message message : messages) {
    message["id"] = "1";
    roll.hear(message);
  }
  roll.give_up(Absence::slow, "silence");
  EXPECT_EQ(roll.awaited(), 0U);
  const Report report = std::move(roll).finish();
  EXPECT_EQ(report.runs.size() + report.absent.size(), 1U);
  if (report.absent.empty()) return "reported";
  return std::string(name_of(report.absent.front().why)) + ": " + report.absent.front().detail;
}

TEST(RollCall, KeepsAWholeReportWhateverHappensToItsNode) {
  const std::string text = report_text("a");
  EXPECT_EQ(fate_after({part(text.substr(0, 99)), part(text.substr(99)), kEnded}), "reported");
  EXPECT_EQ(fate_after({part(text), kEnded, kDied}), "reported");
  EXPECT_EQ(fate_after({kDied, part(text), kEnded}), "reported");
}

TEST(RollCall, TakesNothingElseForAReport) {
  EXPECT_EQ(fate_after({kEnded}), "failed: it ended without writing a report");
  EXPECT_THAT(fate_after({part(report_text("a").substr(0, 99)), kEnded}),
              AllOf(StartsWith("failed: "), ::testing::HasSubstr("its report")));
  EXPECT_THAT(fate_after({part(report_text("b")), kEnded}),
              StartsWith("failed: its report is not"));
  EXPECT_EQ(fate_after({part(report_text("a")),
                        {{"event", "ended"}, {"status", "2"}, {"errors", "noise\nwhy\n  more\n"}}}),
            "failed: it exited with status 2: why more");
}

TEST(RollCall, TellsDeadFromSlowAndFailed) {
  const std::string dead = "dead: Ray counts it as dead: no heartbeat";
  const fleet::Message killed{{"event", "ended"}, {"status", "-9"}};
  EXPECT_EQ(fate_after({}), "slow: silence");
  EXPECT_EQ(fate_after({kDied}), dead);
  EXPECT_EQ(fate_after({}, false), "dead: before the run began, gone");
  EXPECT_EQ(fate_after({{{"event", "timed-out"}}, kDied}),
            "slow: it was stopped at the limit of 90 s");
  EXPECT_THAT(fate_after({lost("NodeDiedError")}), StartsWith("dead: "));
  EXPECT_EQ(fate_after({lost("OutOfMemoryError")}), "failed: Ray's OutOfMemoryError: two lines");
  EXPECT_EQ(fate_after({lost("WorkerCrashedError"), kDied}), dead);
  EXPECT_EQ(fate_after({kDied, lost("WorkerCrashedError")}), dead);
  EXPECT_EQ(fate_after({killed}), "failed: it was killed by signal 9");
  EXPECT_EQ(fate_after({killed, kDied}), dead);
}

}  // namespace
}  // namespace samebits::test
