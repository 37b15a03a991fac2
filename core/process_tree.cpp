#include "core/process_tree.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>

namespace samebits {
namespace {

using Ids = std::set<pid_t>;

// Of every process that still runs.
std::map<pid_t, pid_t> parents() {
  std::map<pid_t, pid_t> found;
  std::error_code ignored;
  for (std::filesystem::directory_iterator entry("/proc", ignored), end; entry != end;
       entry.increment(ignored)) {
    if (entry->path().filename().string().find_first_not_of("0123456789") != std::string::npos) {
      continue;
    }
    // "id (name) state parent ...", where the name may hold anything.
    std::ifstream file(entry->path() / "stat");
    pid_t id = 0;
    std::string rest;
    if (!(file >> id) || !std::getline(file, rest, '\0')) continue;
    std::istringstream fields(rest.substr(rest.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (fields >> state >> parent && state != 'Z') found[id] = parent;
  }
  return found;
}

// Each is stopped before its children are looked for, so that it cannot start one unseen.
void signal_with_descendants(Ids& ids, int number) {
  for (std::size_t known = 0; known < ids.size();) {
    known = ids.size();
    for (const pid_t id : ids) kill(id, SIGSTOP);
    for (const auto& [id, parent] : parents()) {
      if (ids.contains(parent)) ids.insert(id);
    }
  }
  for (const pid_t id : ids) kill(id, number);
  for (const pid_t id : ids) kill(id, SIGCONT);
}

void drop_as_they_end(Ids& ids, std::chrono::milliseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!ids.empty() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const std::map<pid_t, pid_t> running = parents();
    if (running.empty()) return;  // there is no /proc
    std::erase_if(ids, [&](pid_t id) { return !running.contains(id); });
  }
}

}  // namespace

Ids family_of(pid_t root) {
  const std::map<pid_t, pid_t> running = parents();
  Ids ids{root};
  for (std::size_t known = 0; known < ids.size();) {
    known = ids.size();
    for (const auto& [id, parent] : running) {
      if (ids.contains(parent)) ids.insert(id);
    }
  }
  return ids;
}

void end_process_trees(const Ids& roots, std::chrono::milliseconds grace) {
  Ids ids = roots;
  if (grace.count() > 0) {
    signal_with_descendants(ids, SIGTERM);
    drop_as_they_end(ids, grace);
  }
  signal_with_descendants(ids, SIGKILL);
  drop_as_they_end(ids, grace);
}

}  // namespace samebits
