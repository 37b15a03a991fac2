#include "fleet/fleet.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <set>

#include "core/error.h"
#include "core/files.h"
#include "fleet/driver.h"
#include "fleet/roll_call.h"
#include "reports/machines.h"
#include "reports/names.h"
#include "reports/text.h"

namespace samebits::fleet {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// From a cold network file system, importing Ray can take minutes.
constexpr std::chrono::minutes kImportLimit(5);
// Each node keeps its own limit. This is for starting Ray's worker there, and for the way back.
constexpr std::chrono::seconds kGrace(45);
constexpr std::chrono::seconds kTimeForDoubt(3);

std::string address_of(const Options& options) {
  const char* usual = std::getenv("RAY_ADDRESS");
  const bool has_usual = usual != nullptr && *usual != '\0';
  std::string address = options.address.value_or(has_usual ? usual : std::string(kLocal));
  if (address.empty() ||
      (address.find("://") != std::string::npos && !address.starts_with("ray://"))) {
    throw Error(fmt::format(
        "'{}' is not the address of a Ray cluster: give its head's HOST:PORT (usually port 6379, "
        "not the dashboard's), ray://HOST:PORT, auto or local",
        printable(address)));
  }
  return address;
}

// Nothing once the time is up or the user has interrupted. Throws if the driver has given up.
std::optional<Message> next_message(Driver& driver, Clock::time_point deadline,
                                    const Watcher& watcher) {
  while (!watcher.interrupted()) {
    if (std::optional<Message> message = driver.receive()) {
      if (fact(*message, "event") == "error")
        throw Error(printable(on_one_line(fact(*message, "message"))));
      return message;
    }
    if (Clock::now() >= deadline) break;
  }
  return std::nullopt;
}

std::unique_ptr<Driver> start_driver(const Options& options, const std::string& address,
                                     const Watcher& watcher) {
  std::set<std::string> tried;
  std::string reasons;
  for (const std::string& python : options.pythons) {
    if (python.empty() || !tried.insert(python).second) continue;
    try {
      auto driver = std::make_unique<Driver>(python, address);
      const std::optional<Message> first =
          next_message(*driver, Clock::now() + kImportLimit, watcher);
      if (first && fact(*first, "event") == "imported") return driver;
      throw Error(first ? fact(*first, "message") : "importing Ray did not end");
    } catch (const Error& error) {
      if (watcher.interrupted()) throw Error("interrupted");
      reasons += "\n  " + printable(python + ": " + error.what());
    }
  }
  throw Error(fmt::format(
      "fleet needs Ray, which no Python here can import:{}\nInstall it for one of them with "
      "pip install ray (which is all that the extra samebits[ray] adds), or name a Python that has "
      "it in SAMEBITS_RAY_PYTHON.",
      reasons));
}

std::vector<Node> list_nodes(Driver& driver, const Options& options, const std::string& address,
                             const Watcher& watcher) {
  const auto deadline = Clock::now() + options.connect_limit;
  std::vector<Message> listed;
  try {
    while (std::optional<Message> message = next_message(driver, deadline, watcher)) {
      if (fact(*message, "event") == "listed") return nodes_of(listed, options.label);
      listed.push_back(std::move(*message));
    }
    if (watcher.interrupted()) throw Error("interrupted");
    throw Error(fmt::format(
        "no answer within {} (--connect-timeout){}", seconds_text(options.connect_limit),
        address == kLocal ? "" : "; only a ray:// address works from outside the cluster's nodes"));
  } catch (const Error& error) {
    throw Error(
        fmt::format("cannot {}: {}",
                    address == kLocal ? "start a local Ray" : "reach Ray at " + printable(address),
                    error.what()));
  }
}

Message order_for(const Node& node, const Options& options) {
  std::vector<std::string> arguments{"run", "--name", node.name};
  if (!node.label.empty()) arguments.insert(arguments.end(), {"--label", node.label});
  arguments.insert(arguments.end(), options.run_arguments.begin(), options.run_arguments.end());
  return {{"id", node.id},
          {"program", options.program},
          {"own_path", fs::read_symlink("/proc/self/exe").string()},
          {"arguments", fmt::to_string(fmt::join(arguments, std::string_view("\0", 1)))},
          {"seconds", fmt::to_string(std::chrono::duration<double>(options.node_limit).count())},
          {"most_bytes", std::to_string(kMostReportBytes)}};
}

void prepare_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw Error(fmt::format("cannot create {}: {}", folder.string(), error.message()));
  require_writable(folder / "node.json");
}

RollCall::Listener listener_for(const Options& options, const Watcher& watcher) {
  const auto reported = [&options, &watcher](const Node& node, const Report& report) {
    try {
      if (options.node_reports) save_report(*options.node_reports / file_name_of(node), report);
    } catch (const Error& error) {
      // The merged report will still hold the run.
      watcher.say(printable(error.what()));
    }
    watcher.say(printable(node.name) + ": reported");
  };
  const auto absent = [&watcher](const Absentee& absentee) {
    watcher.say(printable(
        fmt::format("{}: {}: {}", absentee.name, name_of(absentee.why), absentee.detail)));
  };
  return {.reported = reported, .absent = absent};
}

void collect(Driver& driver, RollCall& roll, const Options& options, const Watcher& watcher) {
  const auto listen = [&](std::chrono::milliseconds time, const auto& while_true) {
    const auto deadline = Clock::now() + time;
    while (while_true()) {
      const std::optional<Message> message = next_message(driver, deadline, watcher);
      if (!message) return;
      roll.hear(*message);
    }
  };
  const std::chrono::milliseconds limit = options.node_limit + kGrace;
  listen(limit, [&roll] { return roll.awaited() > 0; });
  roll.give_up(Absence::slow, watcher.interrupted()
                                  ? "it had not finished when fleet was interrupted"
                                  : "it gave no answer within " + seconds_text(limit));
  listen(kTimeForDoubt, [&roll] { return roll.in_doubt(); });
}

}  // namespace

std::vector<std::string> pythons_for_ray(const std::optional<std::string>& tested) {
  std::vector<std::string> pythons;
  for (const char* variable : {"SAMEBITS_RAY_PYTHON", "SAMEBITS_PYTHON"}) {
    if (const char* python = std::getenv(variable)) pythons.emplace_back(python);
  }
  if (tested) pythons.push_back(*tested);
  pythons.emplace_back("python3");
  return pythons;
}

Report run_fleet(const Options& options, const Watcher& watcher) {
  const std::string address = address_of(options);
  if (options.node_reports) prepare_folder(*options.node_reports);
  const std::unique_ptr<Driver> driver = start_driver(options, address, watcher);
  watcher.say(address == kLocal ? "Starting a local Ray, with this machine as its only node"
                                : fmt::format("Connecting to Ray at {}{}", printable(address),
                                              options.address ? "" : ", from RAY_ADDRESS"));
  std::vector<Node> nodes = list_nodes(*driver, options, address, watcher);
  if (options.live_only) std::erase_if(nodes, [](const Node& node) { return !node.alive; });
  watcher.say("Running on " + counted(std::ranges::count_if(nodes, &Node::alive), "node"));

  RollCall roll(nodes, options.node_limit, listener_for(options, watcher));
  try {
    for (const Node& node : nodes) {
      if (node.alive) driver->send(order_for(node, options));
    }
    driver->send({});
    collect(*driver, roll, options, watcher);
  } catch (const Error& error) {
    roll.give_up(Absence::dead, fmt::format("contact with the cluster was lost: {}", error.what()));
  }
  return std::move(roll).finish();
}

}  // namespace samebits::fleet
