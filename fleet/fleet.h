// Everything that `samebits fleet` does, short of showing and saving the merged report.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/report.h"

namespace samebits::fleet {

// The address of a Ray that is started for one run.
inline constexpr std::string_view kLocal = "local";

struct Options {
  std::optional<std::string> address;      // else $RAY_ADDRESS, else kLocal
  std::vector<std::string> pythons;        // the first that has Ray drives it
  std::string program;                     // samebits on the nodes; looked for if empty
  std::vector<std::string> run_arguments;  // for each node's `run`
  std::string label;                       // of the nodes that have none of their own
  bool live_only = false;                  // leave out the nodes that were dead at the start
  std::optional<std::filesystem::path> node_reports;  // a folder for each report as it comes
  std::chrono::milliseconds node_limit = std::chrono::hours(1);
  std::chrono::milliseconds connect_limit = std::chrono::minutes(1);
};

struct Watcher {
  std::function<void(const std::string&)> say;  // a printable line of progress
  std::function<bool()> interrupted;
};

// Where Ray is looked for, in order. `tested` is the Python named by --python.
std::vector<std::string> pythons_for_ray(const std::optional<std::string>& tested);

// Every node is a run or an absentee, so there may be no run. Throws if no node could be asked.
Report run_fleet(const Options& options, const Watcher& watcher);

}  // namespace samebits::fleet
