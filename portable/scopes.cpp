#include "portable/scopes.h"

#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <map>
#include <mutex>

#include "portable/settings.h"

namespace samebits::portable {
namespace {

using adapter::variable;

struct Scopes {
  std::mutex mutex;
  std::vector<Scope*> open;
  std::map<std::string, cpu::Loops> loops;  // kept, since a call may outlast its scope
  std::atomic<const cpu::Loops*> current = nullptr;
  std::string folder = variable(kFolderVariable);
};

// Threads may outlive static destructors. A fork waits for the lock, to find the lists whole.
Scopes& scopes() {
  static auto* const only = [] {
    pthread_atfork([] { scopes().mutex.lock(); }, [] { scopes().mutex.unlock(); },
                   [] { scopes().mutex.unlock(); });
    return new Scopes;
  }();
  return *only;
}

}  // namespace

void open_scope(Scope& scope) {
  scope.isa = isa_for(scope.isa);
  Scopes& all = scopes();
  const std::scoped_lock lock(all.mutex);
  all.current = &all.loops.try_emplace(scope.isa, cpu::loops_for(scope.isa)).first->second;
  if (all.open.empty() && !all.folder.empty()) note_process(all.folder);
  all.open.push_back(&scope);
}

void close_scope(Scope& scope) {
  Scopes& all = scopes();
  const std::scoped_lock lock(all.mutex);
  std::erase(all.open, &scope);
  if (!all.open.empty()) all.current = &all.loops.at(all.open.back()->isa);
}

void join_command() {
  static auto* const own = new Scope{.allows_gaps = variable(kGapsVariable) == kGapsAllowed};
  open_scope(*own);
}

const cpu::Loops& current_loops() { return *scopes().current; }

std::string meet_gap(Gap gap) {
  Scopes& all = scopes();
  const std::scoped_lock lock(all.mutex);
  gap.allowed = all.open.empty() || all.open.back()->allows_gaps;
  bool is_new = false;
  for (Scope* const scope : all.open) is_new = scope->journal.add(gap);
  if (is_new && !all.folder.empty()) note_gap(all.folder, gap);
  if (is_new && gap.allowed) fmt::print(stderr, "samebits: warning: {}\n", gap.text());
  if (gap.allowed) return "";
  return fmt::format(
      "samebits: {}. Use another operation or float32; or allow gaps (--allow-gaps, "
      "allow_gaps=True), which gives up the same bits.",
      gap.text());
}

}  // namespace samebits::portable
