#include "reports/gate/coverage.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "reports/audits.h"
#include "reports/gate/lookup.h"
#include "reports/machines.h"
#include "reports/settings.h"
#include "reports/text.h"

namespace samebits {
namespace {

// Virtual machines give several generations one name.
bool same_processor(const RunRecord& one, const RunRecord& other) {
  return fact(one.machine, "cpu") == fact(other.machine, "cpu") &&
         fact(one.machine, "cpu_model") == fact(other.machine, "cpu_model");
}

// Tells one host's runs apart. Twins that happen to share a name have the same.
std::string job_of(const RunRecord& run) {
  return fmt::format("{}\n{}\n{}\n{}", scope_of(run), torch_version_of(run), blas_of(run),
                     environment_of(run));
}

std::string job_text(const RunRecord& run) {
  const std::string version = torch_version_of(run);
  if (version.empty()) return "the " + scope_of(run);
  return fmt::format("PyTorch {} ({}) on the {}", version, blas_of(run), scope_of(run));
}

class FleetLosses {
 public:
  FleetLosses(const Roster& now, const Roster& before, const Matches& matches, Ledger& ledger)
      : now_(&now),
        before_(&before),
        matches_(&matches),
        ledger_(&ledger),
        old_names_(shown_names_of(before.report())),
        succeeded_(old_names_.size()) {
    for (const std::optional<std::size_t>& old : matches) {
      if (old) succeeded_[*old] = true;
    }
    for (const auto& [label, hosts] : now.labels()) {
      for (const auto& [name, runs] : hosts) {
        if (!before.has(label, name)) arrivals_.emplace(name, runs.front());
      }
    }
  }

  std::set<std::string> add_all() && {
    for (const auto& [label, hosts] : before_->labels()) {
      const auto present = now_->labels().find(label);
      add_vanished_gpus(label, hosts);
      if (present == now_->labels().end()) {
        add_label(label, hosts);
        continue;
      }
      add_runs(hosts, present->second);
      add_uncovered(label, hosts, present->second);
    }
    return std::move(beyond_processors_);
  }

 private:
  [[nodiscard]] const RunRecord& old_run(std::size_t run) const {
    return before_->report().runs[run];
  }
  [[nodiscard]] const RunRecord& run_now(std::size_t run) const { return now_->report().runs[run]; }

  // A default label counts GPUs, so a machine that loses one seems to leave, and another to join.
  void add_vanished_gpus(const std::string& label, const Roster::Hosts& hosts) {
    for (const auto& [name, runs] : hosts) {
      const auto arrival = arrivals_.find(name);
      if (arrival == arrivals_.end() || now_->has(label, name)) continue;
      const RunRecord& old = old_run(runs.front());
      const RunRecord& run = run_now(arrival->second);
      // Clouds hand a name on to machines of other kinds.
      if (!run.label.empty() || !same_processor(run, old)) continue;
      for (const std::string& gpu : lost_gpus(run, old)) {
        const std::string detail =
            fmt::format(R"(the baseline tested {}; without it, the label "{}" became "{}")", gpu,
                        label, label_of(run));
        ledger_->add(missing("GPU", detail), arrival->second);
      }
    }
  }

  void add_label(const std::string& label, const Roster::Hosts& hosts) {
    std::string detail = fmt::format(R"(no machine has the label "{}", which {} had)", label,
                                     counted(hosts.size(), "machine"));
    const auto moved = std::ranges::find_if(
        hosts, [&](const auto& host) { return arrivals_.contains(host.first); });
    const auto is_new = [&](const auto& entry) { return !before_->labels().contains(entry.first); };
    const auto added = std::ranges::find_if(now_->labels(), is_new);
    if (moved != hosts.end()) {
      const std::size_t run = arrivals_.at(moved->first);
      detail += fmt::format(R"(; {} now has "{}")", ledger_->name(run), label_of(run_now(run)));
    } else if (added != now_->labels().end()) {
      detail += fmt::format(R"(; if "{}" stands in for it, give both one --label)", added->first);
    }
    ledger_->add_apart(missing("label", detail), old_names_[hosts.begin()->second.front()]);
  }

  // A host that left took nothing with it if another does as many runs, or the same ones.
  void add_runs(const Roster::Hosts& hosts, const Roster::Hosts& present) {
    std::size_t most_runs = 0;
    std::set<std::string> jobs_now;
    for (const auto& [name, runs] : present) {
      most_runs = std::max(most_runs, runs.size());
      for (const std::size_t run : runs) jobs_now.insert(job_of(run_now(run)));
    }
    for (const auto& [name, runs] : hosts) {
      std::set<std::string> jobs;
      for (const std::size_t old : runs) jobs.insert(job_of(old_run(old)));
      const auto stayed = present.find(name);
      const bool left = stayed == present.end();
      if ((left ? most_runs : stayed->second.size()) >= jobs.size()) continue;
      if (!left) {
        for (const std::size_t run : stayed->second) jobs.erase(job_of(old_run(*(*matches_)[run])));
      }
      for (const std::size_t old : runs) {
        const std::string job = job_of(old_run(old));
        if ((left && (succeeded_[old] || jobs_now.contains(job))) || jobs.erase(job) == 0) continue;
        const std::string detail = fmt::format("the baseline has {} of this host, one with {}",
                                               counted(runs.size(), "run"), job_text(old_run(old)));
        ledger_->add_apart(missing("run", detail), old_names_[old]);
      }
    }
  }

  void add_uncovered(const std::string& label, const Roster::Hosts& hosts,
                     const Roster::Hosts& present) {
    const std::string detail =
        fmt::format(R"(it left, and no other machine with the label "{}" runs this)", label);
    std::unordered_set<std::string_view> cases;
    std::set<std::string> backends;
    for (const auto& [name, runs] : hosts) {
      if (present.contains(name)) continue;
      for (const std::size_t old : runs) {
        if (succeeded_[old]) continue;
        if (cases.empty()) cases = cases_in(present);
        for (const BackendRecord& backend : old_run(old).backends) {
          if (now_->covers(label, backend) || !backends.insert(backend.name).second) continue;
          add_backend(old, backend, present, detail);
        }
        for (const CaseRecord& record : old_run(old).cases) {
          if (!was_attempted(record) || !cases.insert(record.id).second) continue;
          Finding lost = missing("case", detail);
          lost.case_id = record.id;
          ledger_->add_apart(std::move(lost), old_names_[old]);
        }
      }
    }
  }

  void add_backend(std::size_t old, const BackendRecord& backend, const Roster::Hosts& present,
                   const std::string& detail) {
    if (std::ranges::all_of(present, [&](const auto& host) {
          return is_beyond_processor(run_now(host.second.front()), old_run(old), backend);
        })) {
      beyond_processors_.insert(backend.name);
      return;
    }
    Finding lost = missing("backend", detail);
    lost.backend = backend.name;
    ledger_->add_apart(std::move(lost), old_names_[old]);
  }

  [[nodiscard]] std::unordered_set<std::string_view> cases_in(const Roster::Hosts& hosts) const {
    std::unordered_set<std::string_view> cases;
    for (const auto& [name, runs] : hosts) {
      for (const std::size_t run : runs) {
        for (const CaseRecord& record : run_now(run).cases) {
          if (was_attempted(record)) cases.insert(record.id);
        }
      }
    }
    return cases;
  }

  const Roster* now_;
  const Roster* before_;
  const Matches* matches_;
  Ledger* ledger_;
  std::vector<std::string> old_names_;
  std::set<std::string> beyond_processors_;
  std::vector<bool> succeeded_;                  // by earlier run
  std::map<std::string, std::size_t> arrivals_;  // runs whose name is new to their label
};

std::map<std::string, std::set<std::string>> programs_by_label(const Report& report) {
  std::map<std::string, std::set<std::string>> programs;
  for (const RunRecord& run : report.runs) {
    if (run.audit) programs[label_of(run)].insert(program_of(*run.audit));
  }
  return programs;
}

// A program may be renamed, or make way for another, but a label may not audit fewer.
void add_lost_audits(const Report& now, const Report& before, Ledger& ledger) {
  auto audited = programs_by_label(now);
  for (const auto& [label, programs] : programs_by_label(before)) {
    if (audited[label].size() >= programs.size()) continue;
    for (const std::string& program : programs) {
      if (audited[label].contains(program)) continue;
      const std::string detail =
          fmt::format(R"(the baseline audited {} under the label "{}")", program, label);
      ledger.add_apart(missing("audit", detail), "");
    }
  }
}

}  // namespace

Roster::Roster(const Report& report) : report_(&report) {
  for (std::size_t run = 0; run < report.runs.size(); ++run) {
    if (report.runs[run].audit) continue;
    const std::string label = label_of(report.runs[run]);
    labels_[label][report.runs[run].name].push_back(run);
    for (const BackendRecord& backend : report.runs[run].backends) {
      backends_.emplace(label, name_on_any_machine(backend));
    }
  }
}

bool Roster::has(const std::string& label, const std::string& name) const {
  const auto hosts = labels_.find(label);
  return hosts != labels_.end() && hosts->second.contains(name);
}

bool Roster::covers(const std::string& label, const BackendRecord& backend) const {
  return backends_.contains({label, name_on_any_machine(backend)});
}

std::set<std::string> add_fleet_losses(const Roster& now, const Roster& before,
                                       const Matches& matches, Ledger& ledger) {
  add_lost_audits(now.report(), before.report(), ledger);
  // Such a baseline is about something else.
  if (has_only_audits(now.report()) && audit_count(before.report()) == 0) return {};
  return FleetLosses(now, before, matches, ledger).add_all();
}

bool is_beyond_processor(const RunRecord& now, const RunRecord& before, const BackendRecord& old) {
  const std::string instruction_set = parts_of(old).instruction_set;
  const auto has_it = [&](const BackendRecord& backend) {
    return parts_of(backend).instruction_set == instruction_set;
  };
  const bool everywhere = instruction_set == "default" || instruction_set == "scalar";
  return !instruction_set.empty() && !everywhere && !same_processor(now, before) &&
         std::ranges::count(now.backends, old.family, &BackendRecord::family) > 0 &&
         std::ranges::none_of(now.backends, has_it);
}

std::vector<std::string> lost_gpus(const RunRecord& now, const RunRecord& before) {
  std::multiset<std::string> tested;
  for (const Gpu& gpu : now.gpus) {
    if (gpu.tested) tested.insert(gpu.name);
  }
  std::vector<std::string> lost;
  for (const Gpu& gpu : before.gpus) {
    if (gpu.tested && tested.extract(gpu.name).empty()) lost.push_back(gpu.name);
  }
  lost.resize(lost.size() - std::min(lost.size(), tested.size()));
  return lost;
}

}  // namespace samebits
