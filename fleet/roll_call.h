// What became of each node: a run, or an absence with its reason.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fleet/nodes.h"
#include "reports/file/record_pool.h"
#include "reports/report.h"

namespace samebits::fleet {

class RollCall {
 public:
  // Each is called as soon as a node's outcome is known.
  struct Listener {
    std::function<void(const Node&, const Report&)> reported;
    std::function<void(const Absentee&)> absent;
  };

  RollCall(const std::vector<Node>& nodes, std::chrono::milliseconds limit, Listener listener);

  // Any of the driver's messages about one node.
  void hear(const Message& message);
  // For the nodes that are still awaited.
  void give_up(Absence why, const std::string& detail);

  [[nodiscard]] std::size_t awaited() const { return awaited_; }
  // Whether some failure may yet turn out to be a node's death, of which Ray learns later.
  [[nodiscard]] bool in_doubt() const;
  // It has no runs if no node reported.
  [[nodiscard]] Report finish() &&;

 private:
  struct Entry {
    Node node;
    bool awaited = true;
    bool in_doubt = false;
    std::string text;  // of its report, so far
    std::optional<Absentee> absentee;
  };

  void hear_end(Entry& entry, const Message& message);
  void hear_loss(Entry& entry, const Message& message);
  void settle(Entry& entry);
  void mark(Entry& entry, Absence why, const std::string& detail);

  std::map<std::string, Entry> entries_;  // by the node's id
  std::vector<RunRecord> runs_;
  RecordPool pool_;  // so that a large fleet holds each distinct result once
  std::size_t awaited_;
  std::chrono::milliseconds limit_;
  Listener listener_;
};

// "90 s"
std::string seconds_text(std::chrono::milliseconds time);
// With each stretch of white space as one space.
std::string on_one_line(const std::string& text);
// The end of what a program wrote, on one line and after ": "; nothing if it wrote nothing.
std::string last_words(const std::string& output);

}  // namespace samebits::fleet
