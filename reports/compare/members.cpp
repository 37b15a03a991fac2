#include "reports/compare/members.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "reports/machines.h"
#include "reports/text.h"

namespace samebits {
namespace {

// One run's record of a case.
struct Entry {
  std::size_t run = 0;
  const CaseRecord* record = nullptr;
};
using Entries = std::vector<Entry>;

std::vector<Entries> entries_by_case(const Report& report) {
  std::vector<Entries> by_case;
  std::unordered_map<std::string_view, std::size_t> positions;
  for (std::size_t run = 0; run < report.runs.size(); ++run) {
    for (const CaseRecord& record : report.runs[run].cases) {
      const auto [position, is_new] = positions.try_emplace(record.id, by_case.size());
      if (is_new) by_case.emplace_back();
      if (was_attempted(record)) {
        by_case[position->second].push_back({run, &record});
      }
    }
  }
  return by_case;
}

// Two suite versions mean the same case by an id if they gave it the same inputs.
std::map<int, Entries> by_definition(const Report& report, const Entries& entries) {
  std::map<int, std::set<std::string_view>> inputs;  // by suite version
  for (const auto& [run, record] : entries) {
    inputs[report.runs[run].suite_version].insert(record->input_hash);
  }
  std::map<std::string_view, int> first_version;  // to use each input
  std::map<int, int> definition;                  // the first version that each one agrees with
  for (const auto& [version, hashes] : inputs) {
    int& first = definition[version] = version;
    for (const std::string_view hash : hashes) {
      first = std::min(first, definition.at(first_version.emplace(hash, version).first->second));
    }
  }
  std::map<int, Entries> parted;
  for (const Entry& entry : entries) {
    parted[definition.at(report.runs[entry.run].suite_version)].push_back(entry);
  }
  return parted;
}

// For each run, a number that is equal where all that a comparison looks at is.
std::vector<std::size_t> setups_of(const Report& report) {
  std::map<std::string, std::size_t> numbers;
  std::vector<std::size_t> setups;
  for (const RunRecord& run : report.runs) {
    std::string text = fmt::format("{}{}{}{}", hardware_of(run), fact(run.machine, "os"),
                                   fact(run.machine, "glibc"), run.environment);
    for (const BackendRecord& backend : run.backends) {
      const auto& [hardware, libraries, switches] = backend.description;
      text += fmt::format("{}", std::tie(backend.name, backend.family, backend.promise, hardware,
                                         libraries, switches));
    }
    setups.push_back(numbers.try_emplace(std::move(text), numbers.size()).first->second);
  }
  return setups;
}

class LineupMaker {
 public:
  LineupMaker(const Report& report, const std::string& library)
      : report_(&report), setups_(setups_of(report)) {
    for (std::size_t run = 0; run < report.runs.size(); ++run) {
      if (setups_[run] < positions_.size()) continue;
      Positions& positions = positions_.emplace_back();
      const std::vector<BackendRecord>& backends = report.runs[run].backends;
      for (std::size_t i = 0; i < backends.size(); ++i) {
        const bool wanted = library.empty() || library_of(backends[i]) == library;
        positions[backends[i].name] = wanted ? std::optional(i) : std::nullopt;
      }
    }
  }

  [[nodiscard]] Lineup lineup_of(const Entries& entries) const {
    struct Twins {
      std::vector<Attempt> attempts;
      std::size_t runs = 0;
    };
    std::map<std::pair<const CaseRecord*, std::size_t>, Twins> by_record_and_setup;
    Lineup lineup;
    for (const auto& [run, record] : entries) {
      Twins& twins = by_record_and_setup[{record, setups_[run]}];
      if (++twins.runs == 1) twins.attempts = attempts_in(*record, positions_[setups_[run]]);
      if (!twins.attempts.empty()) ++lineup.runs;
      for (const auto& [position, outcome] : twins.attempts) {
        lineup.members.push_back({run, &report_->runs[run].backends[position], record, outcome});
        if (twins.runs <= 2) lineup.speakers.push_back(lineup.members.back());
      }
    }
    return lineup;
  }

 private:
  // Of each backend in its run, unless it is not wanted.
  using Positions = std::unordered_map<std::string_view, std::optional<std::size_t>>;
  using Attempt = std::pair<std::size_t, const Outcome*>;

  static std::vector<Attempt> attempts_in(const CaseRecord& record, const Positions& positions) {
    std::vector<Attempt> attempts;
    for (const Result& result : record.results) {
      if (result.outcome->status == Status::unsupported) continue;
      for (const std::string& name : result.backends) {
        const auto found = positions.find(name);
        if (found == positions.end()) {
          throw Error("a result names unknown backend " + printable(name));
        }
        if (found->second) attempts.emplace_back(*found->second, result.outcome.get());
      }
    }
    std::ranges::sort(attempts, {}, &Attempt::first);
    return attempts;
  }

  const Report* report_;
  std::vector<std::size_t> setups_;   // by run
  std::vector<Positions> positions_;  // by setup
};

}  // namespace

void for_each_lineup(const Report& report, const std::string& library,
                     const std::function<void(Lineup&)>& visit) {
  const LineupMaker maker(report, library);
  for (const Entries& entries : entries_by_case(report)) {
    const std::map<int, Entries> parted = by_definition(report, entries);
    for (const auto& [version, part] : parted) {
      Lineup lineup = maker.lineup_of(part);
      lineup.redefined = parted.size() > 1;
      if (!lineup.members.empty()) visit(lineup);
    }
  }
}

std::vector<Lineup> lineups_of(const Report& report) {
  std::vector<Lineup> lineups;
  for_each_lineup(report, "", [&](Lineup& lineup) { lineups.push_back(std::move(lineup)); });
  return lineups;
}

std::vector<Group> groups_of(const std::vector<Member>& members) {
  std::vector<Group> groups;
  std::unordered_map<std::string_view, std::size_t> positions;
  for (const Member& member : members) {
    if (!member.judged()) continue;
    const auto [position, is_new] =
        positions.try_emplace(member.outcome->output_hash, groups.size());
    if (is_new) groups.push_back({.output_hash = member.outcome->output_hash});
    groups[position->second].members.push_back(member);
  }
  for (Group& group : groups) group.members.shrink_to_fit();
  return groups;
}

bool inputs_differ(const std::vector<Member>& members) {
  return std::ranges::any_of(members, [&](const Member& member) {
    return member.record->input_hash != members.front().record->input_hash;
  });
}

std::vector<BrokenPromise> broken_promises(const std::vector<Member>& members) {
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Member>> parties;
  for (const Member& member : members) {
    if (member.backend->promise.empty() || !member.judged()) continue;
    parties[{member.backend->promise, member.record->input_hash}].push_back(member);
  }
  std::vector<BrokenPromise> broken;
  for (const auto& [key, party] : parties) {
    std::vector<Group> groups = groups_of(party);
    if (groups.size() == 1) {
      std::erase_if(groups.front().members,
                    [](const Member& member) { return member.outcome->repeatable; });
      if (groups.front().members.empty()) continue;
    }
    broken.push_back({.promise = std::string(key.first), .groups = std::move(groups)});
  }
  return broken;
}

}  // namespace samebits
