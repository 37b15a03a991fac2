#include "reports/gate/matching.h"

#include <algorithm>
#include <array>
#include <set>

#include "reports/machines.h"

namespace samebits {
namespace {

// What makes two runs alike, weightiest first. The first two can each make a match.
using Traits = std::array<std::string, 6>;

std::vector<Traits> traits_of(const Report& report) {
  std::vector<Traits> traits;
  for (const RunRecord& run : report.runs) {
    std::string scope = run.selection;
    for (const std::string& filter : run.filters) scope += "\n" + filter;
    const std::string blas = blas_of(run);
    traits.push_back({run.name, hardware_of(run), scope,
                      blas.substr(0, blas.find(' ')),  // which library, whatever its version
                      torch_version_of(run), run.started});
  }
  return traits;
}

struct Candidate {
  std::array<bool, std::tuple_size_v<Traits>> alike{};
  std::size_t now = 0;
  std::size_t before = 0;
};

std::vector<Candidate> candidates_of(const Report& now, const Report& before) {
  const std::vector<Traits> new_traits = traits_of(now);
  const std::vector<Traits> old_traits = traits_of(before);
  std::vector<Candidate> candidates;
  for (std::size_t i = 0; i < new_traits.size(); ++i) {
    for (std::size_t j = 0; j < old_traits.size(); ++j) {
      Candidate pair{.now = i, .before = j};
      std::ranges::transform(new_traits[i], old_traits[j], pair.alike.begin(), std::equal_to());
      if (pair.alike[0] || pair.alike[1]) candidates.push_back(pair);
    }
  }
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::alike);
  return candidates;
}

}  // namespace

std::vector<std::optional<std::size_t>> match_runs(const Report& now, const Report& before) {
  if (now.runs.size() == 1 && before.runs.size() == 1) return {0};
  std::vector<std::optional<std::size_t>> matches(now.runs.size());
  std::set<std::size_t> taken;
  for (const Candidate& pair : candidates_of(now, before)) {
    if (!matches[pair.now] && taken.insert(pair.before).second) matches[pair.now] = pair.before;
  }
  return matches;
}

Successors match_backends(const RunRecord& now, const RunRecord& before) {
  BackendIndex free = backends_by_name(now);
  Successors successors;
  for (const BackendRecord& old : before.backends) {
    if (const auto same = free.extract(old.name)) successors[old.name] = same.mapped();
  }
  for (const BackendRecord& old : before.backends) {
    if (successors.contains(old.name)) continue;
    const auto alike = std::ranges::find_if(free, [&](const auto& entry) {
      return name_on_any_machine(*entry.second) == name_on_any_machine(old);
    });
    if (alike != free.end()) successors[old.name] = free.extract(alike).mapped();
  }
  return successors;
}

}  // namespace samebits
