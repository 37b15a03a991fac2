#include "fleet/nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>
#include <utility>

#include "reports/machines.h"
#include "reports/text.h"

namespace samebits::fleet {
namespace {

// EXPECTED_TERMINATION, AUTOSCALER_DRAIN_PREEMPTED and AUTOSCALER_DRAIN_IDLE in Ray's
// NodeDeathInfo.
bool left_on_purpose(const Message& node) {
  const std::string reason = fact(node, "death_reason");
  return reason == "1" || reason == "3" || reason == "4";
}

bool is_alive(const Message& node) { return fact(node, "alive") == "1"; }

std::string own_label(const Message& node) { return fact(node, "label:samebits-label"); }

std::string wanted_name(const Message& node) {
  // A node that was given no name has its address for one, which may change with each start.
  const std::string given = fact(node, "ray_name");
  const bool named = !given.empty() && given != fact(node, "address");
  return valid_utf8(named ? given : fact(node, "host"));
}

// Ray gives a node a new id at each start, and remembers every earlier one as dead.
std::vector<Message> members_of(std::vector<Message> listed) {
  std::ranges::partition(listed, is_alive);
  std::set<std::pair<std::string, std::string>> seen;
  std::vector<Message> members;
  for (Message& node : listed) {
    if (!is_alive(node) && left_on_purpose(node)) continue;
    const bool first = seen.emplace(wanted_name(node), own_label(node)).second;
    if (first || is_alive(node)) members.push_back(std::move(node));
  }
  return members;
}

}  // namespace

std::vector<Node> nodes_of(const std::vector<Message>& listed, const std::string& label) {
  std::vector<Message> members = members_of(listed);
  std::ranges::sort(members, {}, [](const Message& node) {
    return std::tuple(wanted_name(node), own_label(node), fact(node, "address"), fact(node, "id"));
  });
  std::vector<std::string> wanted(members.size());
  std::ranges::transform(members, wanted.begin(), wanted_name);
  const std::vector<std::string> names = numbered_apart(std::move(wanted));
  std::vector<Node> nodes;
  nodes.reserve(members.size());
  for (const Message& node : members) {
    nodes.push_back({.id = fact(node, "id"),
                     .name = names[nodes.size()],
                     .label = own_label(node).empty() ? label : own_label(node),
                     .alive = is_alive(node),
                     .death = is_alive(node) ? "" : death_of(node)});
  }
  return nodes;
}

std::string death_of(const Message& node) {
  const std::string message = fact(node, "death_message");
  return "Ray counts it as dead" + (message.empty() ? "" : ": " + message);
}

std::string file_name_of(const Node& node) {
  std::string name;
  for (const char c : node.name) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain =
        std::isalnum(byte) != 0 || c == '_' || (!name.empty() && (c == '-' || c == '.'));
    name += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return name + ".json";
}

}  // namespace samebits::fleet
