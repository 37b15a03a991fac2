#include "diff/parts/roots.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "diff/readings.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

constexpr std::size_t kMostListed = 1000;  // asides, and things unread
constexpr std::size_t kMostNamed = 3;

struct Placed {
  Difference difference;
  const PairOutcome* pair;
  std::size_t stage;  // processes that run side by side share one

  [[nodiscard]] std::int64_t step() const {
    const Both<std::int64_t>& first = pair->outcome.compared.front().first_steps;
    const Both<Spot>& spots = difference.spots;
    return spots[0].step > 0 ? spots[0].step : spots[1].step + first[0] - first[1];
  }
  [[nodiscard]] const record::Part& part() const { return pair->pairing->either().part(); }
  // Whether its values could have come from another process.
  [[nodiscard]] bool is_inherited() const {
    return difference.from_unseen || difference.cause == "parameters" || difference.cause == "data";
  }
};

bool spoils_grossly(const Difference& root) {
  return root.verdict == Verdict::state || root.verdict == Verdict::bug;
}

// Ranks share their gradients within a step, their buffers before the next, and at first their
// parameters.
bool follows_rank(const Placed& effect, const Placed& root) {
  if (root.step() > effect.step() || root.difference.from_unseen) return false;
  if (effect.difference.from_unseen) return true;
  if (effect.difference.cause != "parameters" || root.difference.cause == "parameters")
    return false;
  const bool is_start =
      effect.difference.spots[0].step == 1 && effect.difference.spots[1].step == 1;
  return spoils_grossly(root.difference) && (root.step() < effect.step() || is_start);
}

bool follows(const Placed& effect, const Placed& root) {
  if (effect.pair == root.pair) return false;
  if (effect.part().parent == root.part().id) {
    return !root.difference.from_unseen &&
           (effect.difference.from_unseen || spoils_grossly(root.difference));
  }
  return effect.part().kind == record::PartKind::rank && effect.stage == root.stage &&
         follows_rank(effect, root);
}

std::vector<Placed> in_order(const std::vector<PairOutcome>& pairs) {
  std::vector<Placed> all;
  std::map<std::pair<record::PartKind, std::uint64_t>, std::size_t> stages;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const record::Part& part = pairs[i].pairing->either().part();
    const bool is_alone = part.kind == record::PartKind::process && part.parent == 0;
    const std::uint64_t parent = part.kind == record::PartKind::rank ? 0 : part.parent;
    // A parent's steps are written last, but what it made for its children came first.
    const bool is_maker = is_alone && pairs[i].pairing->either().steps() == 0 &&
                          std::ranges::any_of(stages, [&](const auto& stage) {
                            return stage.first.second == part.id;
                          });
    const std::size_t stage =
        is_alone ? i + 1 : stages.try_emplace({part.kind, parent}, i + 1).first->second;
    for (const Difference& difference : pairs[i].outcome.differences) {
      all.push_back({difference, &pairs[i], is_maker ? 0 : stage});
    }
  }
  // Within a step, each pair has its own order.
  std::ranges::stable_sort(
      all, {}, [](const Placed& placed) { return std::pair(placed.stage, placed.step()); });
  return all;
}

std::string whole_name(const Pairing& pairing, const std::string& worker) {
  if (worker.empty() || pairing.name.empty()) return pairing.name + worker;
  return fmt::format("{} of {}", worker, pairing.name);
}

// Differences of one pair are never folded: that has kept only roots.
std::string cause_key(const Difference& difference) {
  return fmt::format("{} {} {} {} {} {}", name_of(difference.verdict), difference.cause,
                     difference.requested_by, difference.operation,
                     line_text(difference.spots[difference.blamed]),
                     difference.verdict == Verdict::state ? difference.tensor : "");
}

std::vector<Difference> folded(const std::vector<Placed>& roots) {
  std::vector<Difference> kept;
  std::vector<std::vector<std::string>> others;
  std::map<std::pair<std::string, int>, std::size_t> places;
  std::map<std::pair<std::string, const PairOutcome*>, int> repeats;
  for (const Placed& root : roots) {
    const std::string key = cause_key(root.difference);
    const std::string name = whole_name(*root.pair->pairing, root.difference.process);
    const auto [place, is_new] =
        places.try_emplace({key, repeats[{key, root.pair}]++}, kept.size());
    if (!is_new) {
      others[place->second].push_back(name);
      continue;
    }
    kept.push_back(root.difference);
    kept.back().process = name;
    others.emplace_back();
  }
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (others[i].empty()) continue;
    kept[i].detail += fmt::format(" The same in {}.", listed(others[i], kMostNamed));
    kept[i].figures["also_in"] = fmt::format("{}", fmt::join(others[i], "; "));
  }
  return kept;
}

}  // namespace

Outcome gather(std::vector<PairOutcome> pairs) {
  const std::vector<Placed> all = in_order(pairs);
  // Only a rank or a parent can explain anything.
  std::set<std::uint64_t> parents;
  for (const Placed& placed : all) parents.insert(placed.part().parent);
  std::vector<const Placed*> candidates;
  for (const Placed& placed : all) {
    const bool is_rank = placed.part().kind == record::PartKind::rank;
    if (is_rank || parents.contains(placed.part().id)) candidates.push_back(&placed);
  }
  std::vector<Placed> roots;
  for (const Placed& placed : all) {
    const auto explains = [&](const Placed* root) { return follows(placed, *root); };
    if (!placed.is_inherited() || std::ranges::none_of(candidates, explains))
      roots.push_back(placed);
  }

  Outcome outcome{.differences = folded(roots)};
  std::set<std::string> said;
  for (PairOutcome& pair : pairs) {
    for (Aside& aside : pair.outcome.asides) {
      const bool is_of_its_own = aside.kind == "stopped-earlier";
      if (outcome.asides.size() == kMostListed) break;
      if (!said.insert(aside.text).second && !is_of_its_own) continue;
      aside.process = pair.pairing->name;
      outcome.asides.push_back(std::move(aside));
    }
    for (std::string& text : pair.outcome.unread) {
      if (outcome.unread.size() < kMostListed && said.insert(text).second) {
        outcome.unread.push_back(std::move(text));
      }
    }
    for (Compared& compared : pair.outcome.compared) {
      compared.process = pair.pairing->name;
      outcome.compared.push_back(std::move(compared));
    }
  }
  return outcome;
}

}  // namespace samebits::diff
