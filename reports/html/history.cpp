#include "reports/html/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "reports/gate/changes.h"
#include "reports/gate/lookup.h"
#include "reports/gate/matching.h"
#include "reports/html/standing.h"
#include "reports/machines.h"
#include "reports/text.h"

namespace samebits {
namespace {

// Its outcome is null unless the backend attempted the case.
Member attempt_at(const CaseRecord* record, const BackendRecord* backend) {
  const Outcome* outcome =
      record != nullptr && backend != nullptr ? outcome_on(*record, backend->name) : nullptr;
  if (outcome != nullptr && outcome->status == Status::unsupported) outcome = nullptr;
  return {.backend = backend, .record = record, .outcome = outcome};
}

void add_verdicts(const Member& now, const Member& before, const KnownFindings& known,
                  Change& change) {
  if (is_sound(*now.outcome) && (before.outcome == nullptr || is_sound(*before.outcome))) return;
  const Standing is = standing_of(*now.record, *now.backend, *now.outcome, known);
  const std::string_view id = now.record->id;
  if (before.outcome == nullptr) {
    if (is.tone() == Tone::bad) change.worse["not run, then " + is.title()].insert(id);
    return;
  }
  const Standing was = standing_of(*before.record, *before.backend, *before.outcome, known);
  if (is.title() == was.title()) return;
  CasesByFate* fates = &change.other;
  if (was.tone() == Tone::bad && is.without_known.gravity() < was.without_known.gravity()) {
    fates = &change.better;
  } else if (is.tone() == Tone::bad) {
    fates = &change.worse;
  }
  (*fates)[was.title() + ", then " + is.title()].insert(id);
}

void add_bits(const Member& now, const Member& before, Change& change) {
  if (!now.judged() || !before.judged()) return;
  if (now.record->input_hash != before.record->input_hash) {
    change.other["other inputs"].insert(now.record->id);
  } else if (now.outcome->output_hash != before.outcome->output_hash &&
             !may_vary(*now.record, *now.backend, *now.outcome) &&
             !may_vary(*before.record, *before.backend, *before.outcome)) {
    const std::string cause = is_sound(*now.outcome) ? reason_for(now, before).cause : "";
    change.bits[cause].insert(now.record->id);
  }
}

void add_results(const RunRecord& now, const RunRecord& before, const Successors& successors,
                 const KnownFindings& known, Change& change) {
  std::map<const BackendRecord*, const BackendRecord*> predecessors;
  for (const auto& [name, backend] : successors)
    predecessors[backend] = backend_named(before, name);
  std::map<std::string_view, const CaseRecord*> earlier;
  for (const CaseRecord& record : before.cases) earlier.emplace(record.id, &record);
  for (const CaseRecord& record : now.cases) {
    const auto found = earlier.extract(record.id);
    const CaseRecord* old_record = found.empty() ? nullptr : found.mapped();
    if (old_record == nullptr) change.other["run for the first time"].insert(record.id);
    for (const BackendRecord& backend : now.backends) {
      const Member is = attempt_at(&record, &backend);
      const Member was = attempt_at(old_record, predecessors[&backend]);
      if (is.outcome != nullptr) add_verdicts(is, was, known, change);
      if (was.outcome == nullptr) continue;
      if (is.outcome == nullptr) {
        change.lost["no longer run on some backend"].insert(record.id);
      } else {
        add_bits(is, was, change);
      }
    }
  }
  for (const auto& [id, record] : earlier) {
    if (was_attempted(*record)) change.lost["no longer run"].insert(id);
  }
}

Change change_between(const RunRecord& now, const RunRecord& before, const KnownFindings& known) {
  const Successors successors = match_backends(now, before);
  Change change;
  add_results(now, before, successors, known, change);
  BackendIndex added = backends_by_name(now);
  for (const BackendRecord& old : before.backends) {
    const auto successor = successors.find(old.name);
    if (successor == successors.end()) {
      change.settings.insert(backend_change(old.name, ""));
      for (const CaseRecord& record : before.cases) {
        if (attempt_at(&record, &old).outcome == nullptr) continue;
        change.lost["no longer run on some backend"].insert(record.id);
      }
      continue;
    }
    added.erase(successor->second->name);
    const std::vector<SettingChange> own = settings_between(before, old, now, *successor->second);
    change.settings.insert(own.begin(), own.end());
  }
  for (const auto& [name, backend] : added) {
    change.settings.insert(backend_change("", backend->name));
  }
  return change;
}

// Equal for twins, whose case records are shared.
std::size_t twin_key(const RunRecord& run) {
  std::string key = setup_of(run);
  for (const BackendRecord& backend : run.backends) key += setup_of(backend);
  for (const CaseRecord& record : run.cases) key += fmt::format("{}", fmt::ptr(&record));
  return std::hash<std::string>()(key);
}

class ChangeTable {
 public:
  explicit ChangeTable(const KnownFindings& known) : known_(&known) {}

  std::size_t position_of(const RunRecord& now, const RunRecord& before) {
    const auto [pair, is_new] = by_twins_.try_emplace({twin_key(now), twin_key(before)});
    if (is_new) {
      const std::size_t next = positions_.size();
      pair->second =
          positions_.try_emplace(change_between(now, before, *known_), next).first->second;
    }
    return pair->second;
  }

  std::vector<Change> take() {
    std::vector<Change> changes(positions_.size());
    while (!positions_.empty()) {
      auto entry = positions_.extract(positions_.begin());
      changes[entry.mapped()] = std::move(entry.key());
    }
    return changes;
  }

 private:
  const KnownFindings* known_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> by_twins_;
  std::map<Change, std::size_t> positions_;
};

}  // namespace

History history_of(const Timeline& timeline, const KnownFindings& known) {
  ChangeTable table(known);
  std::map<std::pair<std::string, std::vector<HistoryRow::Step>>, std::vector<std::string>> folded;
  for (const Track& track : timeline.tracks) {
    std::vector<HistoryRow::Step> steps;
    const RunRecord* last = nullptr;
    for (const RunRecord* run : track) {
      steps.push_back({.ran = run != nullptr});
      if (run == nullptr) continue;
      if (last != nullptr) steps.back().change = table.position_of(*run, *last);
      last = run;
    }
    folded[{label_of(*last), steps}].push_back(printable(last->name));
  }
  History history{.nights = timeline.nights, .changes = table.take()};
  for (auto& [key, machines] : folded) {
    std::ranges::sort(machines);
    history.rows.push_back({key.first, std::move(machines), key.second});
  }
  std::ranges::stable_sort(history.rows, std::greater(), [&](const HistoryRow& row) {
    const bool worse = std::ranges::any_of(row.steps, [&](const HistoryRow::Step& step) {
      return step.change && !history.changes[*step.change].worse.empty();
    });
    return std::tuple(worse, row.machines.size());
  });
  return history;
}

}  // namespace samebits
