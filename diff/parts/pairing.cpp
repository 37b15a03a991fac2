#include "diff/parts/pairing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <utility>

namespace samebits::diff {
namespace {

class Matcher {
 public:
  explicit Matcher(Both<std::vector<Run>> runs) : runs_(std::move(runs)) {
    for (const std::size_t side : {0, 1}) partners_[side].resize(runs_[side].size());
  }

  // Pairs, in order, the unpaired runs that have one key. An empty key matches nothing.
  template <class Key>
  void match_by(Key key_of) {
    std::map<std::string, std::deque<std::size_t>> waiting;
    for (std::size_t b = 0; b < runs_[1].size(); ++b) {
      if (!partners_[1][b]) waiting[key_of(runs_[1][b])].push_back(b);
    }
    waiting.erase("");
    for (std::size_t a = 0; a < runs_[0].size(); ++a) {
      const auto found = partners_[0][a] ? waiting.end() : waiting.find(key_of(runs_[0][a]));
      if (found == waiting.end() || found->second.empty()) continue;
      partners_[0][a] = found->second.front();
      partners_[1][found->second.front()] = a;
      found->second.pop_front();
    }
  }

  [[nodiscard]] bool has_matched() const {
    return std::ranges::any_of(partners_[0],
                               [](const auto& partner) { return partner.has_value(); });
  }

  std::vector<Pairing> pairings() && {
    const Both<std::vector<bool>> absorbed{absorb_failed_resumes(0), absorb_failed_resumes(1)};
    std::vector<Pairing> pairings;
    for (const std::size_t side : {0, 1}) {
      for (std::size_t i = 0; i < runs_[side].size(); ++i) {
        if (absorbed[side][i] || (side == 1 && partners_[1][i])) continue;
        Pairing& pairing = pairings.emplace_back();
        pairing.runs[side] = runs_[side][i];
        if (const auto partner = partner_of(side, i)) {
          pairing.runs[1 - side] = runs_[1 - side][*partner];
        }
      }
    }
    return pairings;
  }

 private:
  // A branch that has none of its own shares its trunk's.
  [[nodiscard]] std::optional<std::size_t> partner_of(std::size_t side, std::size_t run) const {
    while (!partners_[side][run] && runs_[side][run].trunk) run = *runs_[side][run].trunk;
    return partners_[side][run];
  }

  // A resume that lost the weights looks like a run of its own. It is taken for a leg if it has no
  // counterpart, and the counterpart of the run before it goes on where that one stops.
  std::vector<bool> absorb_failed_resumes(std::size_t side) {
    std::vector<bool> absorbed(runs_[side].size());
    std::map<std::string, std::vector<std::size_t>> paired;
    for (std::size_t i = 0; i < runs_[side].size(); ++i) {
      const Run& run = runs_[side][i];
      if (run.opening.model == 0 || run.part().kind == record::PartKind::trial) continue;
      auto& alike = paired[fmt::format("{} {}", run.family(), run.opening.model)];
      if (partners_[side][i]) alike.push_back(i);
      if (partner_of(side, i) || alike.empty()) continue;
      Run& earlier = runs_[side][alike.back()];
      const Run& other = runs_[1 - side][*partners_[side][alike.back()]];
      const bool is_sweep = alike.size() > 1 && other.legs.size() <= earlier.legs.size();
      if (is_sweep || other.steps() <= earlier.steps()) continue;
      earlier.legs.insert(earlier.legs.end(), run.legs.begin(), run.legs.end());
      absorbed[i] = true;
    }
    return absorbed;
  }

  Both<std::vector<Run>> runs_;
  Both<std::vector<std::optional<std::size_t>>> partners_;
};

std::string plain_name(const Pairing& pairing) {
  for (const std::optional<Run>& run : pairing.runs) {
    if (!run) continue;
    const record::Part& part = run->part();
    if (part.kind == record::PartKind::rank) return fmt::format("rank {}", part.index);
    if (part.kind == record::PartKind::trial) {
      const std::string searched = configuration_text(part.facts_under(record::kSearched));
      return searched.empty() ? "trial" : "trial " + searched;
    }
  }
  return pairing.either().part().configuration.contains(record::kTask) ? "task" : "process";
}

void give_names(std::vector<Pairing>& pairings) {
  std::map<std::string, int> totals;
  for (Pairing& pairing : pairings) ++totals[pairing.name = plain_name(pairing)];
  if (pairings.size() == 1 && pairings.front().name == "process") pairings.front().name.clear();
  std::map<std::string, int> seen;
  for (Pairing& pairing : pairings) {
    if (totals[pairing.name] < 2) continue;
    const int number = ++seen[pairing.name];
    const bool is_one_word = pairing.name.find(' ') == std::string::npos;
    pairing.name += is_one_word ? fmt::format(" {}", number) : fmt::format(" (run {})", number);
  }
}

// Ranks race to write their first step.
void order_ranks(std::vector<Pairing>& pairings) {
  const auto is_rank = [](const Pairing& pairing) {
    return pairing.either().part().kind == record::PartKind::rank;
  };
  for (auto first = pairings.begin(); first != pairings.end();) {
    first = std::find_if(first, pairings.end(), is_rank);
    const auto last = std::find_if_not(first, pairings.end(), is_rank);
    std::ranges::stable_sort(first, last, {},
                             [](const Pairing& pairing) { return pairing.either().part().index; });
    first = last;
  }
}

}  // namespace

std::vector<Pairing> pair_runs(Both<std::vector<Run>> runs) {
  const bool is_one_each = runs[0].size() == 1 && runs[1].size() == 1;
  Matcher matcher(std::move(runs));
  // Processes that run side by side begin in any order, so what they began with counts first.
  for (const auto hash : {&Opening::bits, &Opening::recipes, &Opening::parameters}) {
    matcher.match_by([&](const Run& run) {
      return run.opening.*hash == 0 ? "" : fmt::format("{} {}", run.family(), run.opening.*hash);
    });
  }
  matcher.match_by(
      [](const Run& run) { return fmt::format("{} {}", run.family(), run.opening.model); });
  matcher.match_by([](const Run& run) { return run.family(); });
  if (!matcher.has_matched() && is_one_each) {
    // Such as a trial and the script that reruns it alone; but two trials need one configuration.
    bool has_trial = false;
    matcher.match_by([&](const Run& run) {
      const bool is_trial = run.part().kind == record::PartKind::trial;
      return is_trial && std::exchange(has_trial, true) ? "" : "any";
    });
  }
  std::vector<Pairing> pairings = std::move(matcher).pairings();
  order_ranks(pairings);
  give_names(pairings);
  return pairings;
}

std::string configuration_text(const Facts& configuration) {
  std::vector<std::string> entries;
  for (const auto& [key, text] : configuration) {
    double number = 0;
    const char* end = text.data() + text.size();
    const bool is_fraction =
        std::from_chars(text.data(), end, number).ptr == end && text.find('.') != std::string::npos;
    entries.push_back(key + "=" + (is_fraction ? fmt::format("{:.3g}", number) : text));
  }
  return fmt::format("{}", fmt::join(entries, ", "));
}

}  // namespace samebits::diff
