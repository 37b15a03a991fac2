#include "fleet/roll_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "core/error.h"
#include "reports/machines.h"
#include "reports/text.h"

namespace samebits::fleet {
namespace {

constexpr std::size_t kLongestDetail = 500;
// The exceptions by which Ray says that a task's node is gone.
constexpr std::array<std::string_view, 2> kDeaths{"NodeDiedError", "TaskUnschedulableError"};

}  // namespace

std::string on_one_line(const std::string& text) {
  std::istringstream words(text);
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

std::string seconds_text(std::chrono::milliseconds time) {
  return fmt::format("{:g} s", std::chrono::duration<double>(time).count());
}

std::string last_words(const std::string& output) {
  // The hint after a flag that an older samebits does not know would hide that flag.
  const std::string errors = output.substr(0, output.rfind("\nRun with --help"));
  const std::size_t end = errors.find_last_not_of(" \t\r\n");
  if (end == std::string::npos) return "";
  // Indented lines continue the one above.
  std::size_t start = errors.rfind('\n', end) + 1;
  while (start > 1 && errors[start] == ' ') start = errors.rfind('\n', start - 2) + 1;
  return ": " + on_one_line(errors.substr(start));
}

RollCall::RollCall(const std::vector<Node>& nodes, std::chrono::milliseconds limit,
                   Listener listener)
    : awaited_(nodes.size()), limit_(limit), listener_(std::move(listener)) {
  for (const Node& node : nodes) {
    Entry& entry = entries_[node.id] = {.node = node};
    if (!node.alive) mark(entry, Absence::dead, "before the run began, " + node.death);
  }
}

void RollCall::hear(const Message& message) {
  const auto found = entries_.find(fact(message, "id"));
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  const std::string event = fact(message, "event");
  if (event == "died") {
    // While its answer is awaited, a whole report may still be on its way.
    entry.node.alive = false;
    entry.node.death = death_of(message);
  } else if (!entry.awaited) {
    return;
  } else if (event == "part") {
    entry.text += fact(message, "text");
  } else if (event == "ended") {
    hear_end(entry, message);
  } else if (event == "lost") {
    hear_loss(entry, message);
  } else if (event == "timed-out") {
    mark(entry, Absence::slow, "it was stopped at the limit of " + seconds_text(limit_));
  } else if (event == "no-program") {
    mark(entry, Absence::failed,
         fmt::format("samebits is not there (tried {}); install it, or name it with --program",
                     fact(message, "tried")));
  }
  if (entry.in_doubt && !entry.node.alive) mark(entry, Absence::dead, entry.node.death);
}

void RollCall::hear_end(Entry& entry, const Message& message) {
  const std::string status = fact(message, "status");
  if (status != "0") {
    const bool killed = status.starts_with('-');
    mark(entry, Absence::failed,
         (killed ? "it was killed by signal " + status.substr(1)
                 : "it exited with status " + status) +
             last_words(fact(message, "errors")));
    entry.in_doubt = killed;
    return;
  }
  Report report;
  try {
    if (entry.text.empty()) throw Error("it ended without writing a report");
    report = parse_report(entry.text, "its report");
    if (report.runs.size() != 1 || report.runs.front().name != entry.node.name) {
      throw Error("its report is not of the run that it was asked for");
    }
  } catch (const Error& error) {
    mark(entry, Absence::failed, error.what());
    return;
  }
  settle(entry);
  listener_.reported(entry.node, report);
  for (Shared<CaseRecord>& record : report.runs.front().cases) pool_.share(record);
  runs_.push_back(std::move(report.runs.front()));
}

void RollCall::hear_loss(Entry& entry, const Message& message) {
  const std::string error = fact(message, "error");
  if (std::ranges::find(kDeaths, error) != kDeaths.end()) {
    mark(entry, Absence::dead, fmt::format("it went away during the run (Ray's {})", error));
    return;
  }
  mark(entry, Absence::failed,
       fmt::format("Ray's {}: {}", error, on_one_line(fact(message, "message"))));
  entry.in_doubt = true;
}

void RollCall::give_up(Absence why, const std::string& detail) {
  for (auto& [id, entry] : entries_) {
    if (!entry.awaited) continue;
    const bool alive = entry.node.alive;
    mark(entry, alive ? why : Absence::dead, alive ? detail : entry.node.death);
  }
}

bool RollCall::in_doubt() const {
  return std::ranges::any_of(entries_, [](const auto& pair) { return pair.second.in_doubt; });
}

Report RollCall::finish() && {
  std::vector<Absentee> absent;
  for (const auto& [id, entry] : entries_) {
    if (entry.absentee) absent.push_back(*entry.absentee);
  }
  return merge_runs(std::move(runs_), std::move(absent));
}

void RollCall::settle(Entry& entry) {
  if (entry.awaited) --awaited_;
  entry.awaited = false;
  entry.in_doubt = false;
  std::string().swap(entry.text);
}

void RollCall::mark(Entry& entry, Absence why, const std::string& detail) {
  settle(entry);
  entry.absentee = {.name = entry.node.name,
                    .label = entry.node.label,
                    .why = why,
                    .detail = clipped(detail, kLongestDetail)};
  listener_.absent(*entry.absentee);
}

}  // namespace samebits::fleet
