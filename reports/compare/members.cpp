#include "reports/compare/members.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "core/error.h"
#include "reports/machines.h"
#include "reports/text.h"

namespace samebits {
namespace {

std::vector<Member> attempts(std::size_t run, const CaseRecord& record, const BackendIndex& index) {
  std::vector<Member> members;
  for (const Result& result : record.results) {
    if (result.outcome.status == Status::unsupported) continue;
    for (const std::string& name : result.backends) {
      const auto found = index.find(name);
      if (found == index.end()) throw Error("a result names unknown backend " + printable(name));
      members.push_back(
          {.run = run, .backend = found->second, .record = &record, .outcome = &result.outcome});
    }
  }
  std::ranges::sort(members, {}, &Member::backend);
  return members;
}

// Two suite versions mean the same case by an id if they gave it the same inputs.
void add_lineups(const Report& report, const std::vector<Member>& members,
                 std::vector<Lineup>& lineups) {
  std::map<int, std::set<std::string_view>> inputs;  // by suite version
  for (const Member& member : members) {
    inputs[report.runs[member.run].suite_version].insert(member.record->input_hash);
  }
  std::map<std::string_view, int> first_version;  // to use each input
  std::map<int, int> definition;                  // the first version that each one agrees with
  for (const auto& [version, hashes] : inputs) {
    int& first = definition[version] = version;
    for (const std::string_view hash : hashes) {
      first = std::min(first, definition.at(first_version.emplace(hash, version).first->second));
    }
  }
  std::map<int, Lineup> parted;
  for (const Member& member : members) {
    parted[definition.at(report.runs[member.run].suite_version)].members.push_back(member);
  }
  for (auto& [version, lineup] : parted) {
    lineup.redefined = parted.size() > 1;
    lineups.push_back(std::move(lineup));
  }
}

}  // namespace

std::vector<Lineup> lineups_of(const Report& report) {
  std::vector<std::vector<Member>> by_case;
  std::unordered_map<std::string_view, std::size_t> positions;
  for (std::size_t run = 0; run < report.runs.size(); ++run) {
    const BackendIndex index = backends_by_name(report.runs[run]);
    for (const CaseRecord& record : report.runs[run].cases) {
      const auto [position, is_new] = positions.emplace(record.id, by_case.size());
      if (is_new) by_case.emplace_back();
      for (const Member& member : attempts(run, record, index)) {
        by_case[position->second].push_back(member);
      }
    }
  }
  std::vector<Lineup> lineups;
  for (std::vector<Member>& members : by_case) {
    add_lineups(report, std::exchange(members, {}), lineups);
  }
  return lineups;
}

std::vector<Group> groups_of(const std::vector<Member>& members) {
  std::vector<Group> groups;
  std::map<std::string_view, std::size_t> positions;
  for (const Member& member : members) {
    if (!member.judged()) continue;
    const auto [position, is_new] = positions.emplace(member.outcome->output_hash, groups.size());
    if (is_new) groups.push_back({.output_hash = member.outcome->output_hash});
    groups[position->second].members.push_back(member);
  }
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
