#include "reports/gate/twins.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "reports/gate/lookup.h"
#include "reports/settings.h"

namespace samebits {
namespace {

// One host may run two builds, and share only some backends with another. So twins are backends.
struct Twin {
  std::size_t run = 0;
  const BackendRecord* backend = nullptr;
};

class TwinSearch {
 public:
  explicit TwinSearch(const Report& report) : report_(&report) {}

  std::vector<OddTwins> search() && {
    std::map<std::string, std::vector<std::size_t>> alike;
    for (std::size_t run = 0; run < report_->runs.size(); ++run) {
      alike[setup_of(report_->runs[run])].push_back(run);
    }
    for (const auto& [setup, runs] : alike) {
      if (runs.size() > 1) search_among(runs);
    }
    std::ranges::stable_sort(found_, std::greater(), [](const OddTwins& odd) {
      return std::pair(odd.outnumbered, odd.results.size());
    });
    return std::move(found_);
  }

 private:
  void search_among(const std::vector<std::size_t>& runs) {
    std::map<std::string, std::vector<Twin>> backends;
    for (const std::size_t run : runs) {
      for (const BackendRecord& backend : report_->runs[run].backends) {
        backends[setup_of(backend)].push_back({.run = run, .backend = &backend});
      }
    }
    std::vector<const CaseRecord*> records(report_->runs.size());
    for (const std::string_view id : unshared_cases(runs)) {
      for (const std::size_t run : runs) records[run] = cases_.find(report_->runs[run], id);
      for (const auto& [setup, twins] : backends) {
        if (twins.size() > 1) compare(twins, records);
      }
    }
  }

  // Equal records are shared, so only these can hold a difference.
  [[nodiscard]] std::set<std::string_view> unshared_cases(
      const std::vector<std::size_t>& runs) const {
    std::unordered_map<std::string_view, const CaseRecord*> first;
    std::set<std::string_view> unshared;
    for (const std::size_t run : runs) {
      for (const CaseRecord& record : report_->runs[run].cases) {
        if (first.try_emplace(record.id, &record).first->second != &record) {
          unshared.insert(record.id);
        }
      }
    }
    return unshared;
  }

  void compare(const std::vector<Twin>& twins, const std::vector<const CaseRecord*>& records) {
    using Sides = std::map<std::pair<Status, std::string_view>, std::vector<Member>>;
    std::map<std::string_view, Sides> by_inputs;
    for (const auto& [run, backend] : twins) {
      const CaseRecord* record = records[run];
      const Outcome* outcome = record == nullptr ? nullptr : outcome_on(*record, backend->name);
      if (outcome == nullptr) continue;
      if (may_vary(*record, *backend, *outcome)) return;
      by_inputs[record->input_hash][{outcome->status, outcome->output_hash}].push_back(
          {.run = run, .backend = backend, .record = record, .outcome = outcome});
    }
    for (const auto& [inputs, sides] : by_inputs) {
      if (sides.size() == 1) continue;
      std::vector<Member> all;
      std::size_t largest = 0;
      for (const auto& [bits, side] : sides) {
        all.insert(all.end(), side.begin(), side.end());
        largest = std::max(largest, side.size());
      }
      if (2 * largest <= all.size()) {
        std::ranges::sort(all, {}, &Member::run);
        add(all, false, all.size());
        continue;
      }
      for (const auto& [bits, side] : sides) {
        if (side.size() < largest) add(side, true, all.size());
      }
    }
  }

  void add(const std::vector<Member>& members, bool outnumbered, std::size_t twins) {
    std::vector<std::size_t> runs(members.size());
    std::ranges::transform(members, runs.begin(), &Member::run);
    const auto [position, is_new] = positions_.try_emplace({runs, outnumbered}, found_.size());
    if (is_new) found_.push_back({.runs = std::move(runs), .outnumbered = outnumbered});
    OddTwins& odd = found_[position->second];
    odd.twins = is_new ? twins : std::min(odd.twins, twins);
    odd.results.push_back(members.front());
  }

  const Report* report_;
  CaseFinder cases_;
  std::vector<OddTwins> found_;
  std::map<std::pair<std::vector<std::size_t>, bool>, std::size_t> positions_;
};

}  // namespace

std::vector<std::string> OddTwins::cases() const {
  std::set<std::string> ids;
  for (const Member& result : results) ids.insert(result.record->id);
  return {ids.begin(), ids.end()};
}

std::vector<std::string> OddTwins::backends() const {
  std::set<std::string> names;
  for (const Member& result : results) names.insert(result.backend->name);
  return {names.begin(), names.end()};
}

std::vector<OddTwins> odd_twins_of(const Report& report) { return TwinSearch(report).search(); }

}  // namespace samebits
