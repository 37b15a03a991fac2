// Which of a Ray cluster's nodes count, and what each is called.
#pragma once

#include <string>
#include <vector>

#include "fleet/messages.h"

namespace samebits::fleet {

struct Node {
  std::string id;
  std::string name;   // distinct, and the same from night to night
  std::string label;  // empty for the hardware class
  bool alive = true;
  std::string death;  // how, if it is not alive
};

// The live nodes among the `node` messages, and those that crashed and have not come back. One that
// was stopped, scaled away or preempted has left the fleet. `label` is for those without their own.
std::vector<Node> nodes_of(const std::vector<Message>& listed, const std::string& label);

// "Ray counts it as dead: ...", from a `node` or `died` message.
std::string death_of(const Message& node);

// A file name that no other node's name gives.
std::string file_name_of(const Node& node);

}  // namespace samebits::fleet
