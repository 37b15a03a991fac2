#include "fleet/nodes.h"

#include <algorithm>

#include "tests/reports/records.h"

namespace samebits::test {
namespace {

using ::testing::ElementsAre;

fleet::Message listed_node(const std::string& id, const std::string& host,
                           fleet::Message fields = {}) {
  fields.insert({{"id", id}, {"host", host}, {"alive", "1"}, {"address", "10.0.0.1"}});
  fields.emplace("ray_name", fields.at("address"));
  return fields;
}

fleet::Message dead_node(const std::string& id, const std::string& host, const char* reason) {
  return listed_node(id, host, {{"alive", "0"}, {"death_reason", reason}});
}

std::vector<std::string> roster(const std::vector<fleet::Message>& listed) {
  std::vector<std::string> lines;
  for (const fleet::Node& node : fleet::nodes_of(listed, "usual")) {
    lines.push_back(node.id + " " + node.name + " " + node.label + (node.alive ? "" : " dead"));
  }
  return lines;
}

TEST(Nodes, AreNamedAlikeInAnyOrderAndNeverTwice) {
  std::vector<fleet::Message> listed{listed_node("1", "host", {{"address", "10.0.0.2"}}),
                                     listed_node("2", "host"),
                                     listed_node("3", "host", {{"ray_name", "host #1"}}),
                                     listed_node("4", "lone", {{"label:samebits-label", "h100"}})};
  const auto expected =
      ElementsAre("2 host #2 usual", "1 host #3 usual", "3 host #1 usual", "4 lone h100");
  EXPECT_THAT(roster(listed), expected);
  std::ranges::reverse(listed);
  EXPECT_THAT(roster(listed), expected);
}

TEST(Nodes, ThatCrashedCountUntilTheyComeBack) {
  EXPECT_THAT(roster({dead_node("1", "stopped", "1"), dead_node("2", "preempted", "3"),
                      dead_node("3", "idle", "4"), dead_node("4", "back", "2"),
                      listed_node("5", "back"), dead_node("6", "crashed", "2"),
                      dead_node("7", "crashed", "2"), dead_node("8", "unknown", "0")}),
              ElementsAre("5 back usual", "6 crashed usual dead", "8 unknown usual dead"));
}

TEST(Nodes, KeepTheirFilesInsideTheFolder) {
  EXPECT_EQ(fleet::file_name_of({.name = "gpu-7.rack_2"}), "gpu-7.rack_2.json");
  EXPECT_EQ(fleet::file_name_of({.name = "../a #1%"}), "%2E.%2Fa%20%231%25.json");
}

}  // namespace
}  // namespace samebits::test
