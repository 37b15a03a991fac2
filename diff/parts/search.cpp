#include "diff/parts/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "diff/generators.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

using record::Part;
using record::PartKind;

Spot spot_in(const Part& part) {
  Spot spot{.file = part.fact(record::kFile)};
  const std::string line = part.fact(record::kLine);
  std::from_chars(line.data(), line.data() + line.size(), spot.line);
  return spot;
}

std::vector<const Part*> parts_of_kind(const record::Trace& trace, PartKind kind) {
  std::vector<const Part*> parts;
  for (const record::StoredPart& stored : trace.parts) {
    if (stored.part.kind == kind) parts.push_back(&stored.part);
  }
  return parts;
}

// The first of one driver's proposals that the other did not make.
const Part* first_own(const std::vector<const Part*>& own, const std::vector<const Part*>& others) {
  std::map<Facts, std::size_t> counts;
  for (const Part* part : others) ++counts[part->facts_under(record::kSearched)];
  const auto found = std::ranges::find_if(
      own, [&](const Part* part) { return counts[part->facts_under(record::kSearched)]-- == 0; });
  return found == own.end() ? nullptr : *found;
}

// A searcher may sample many configurations at once, so each generator's first use is taken.
Facts drawn_by(const std::vector<const Part*>& proposals) {
  Facts drawn;
  for (const Part* part : proposals) drawn.merge(part->facts_under(record::kDrawn));
  return drawn;
}

void blame_driver(const Both<Facts>& drawn, Difference& difference) {
  for (const std::size_t side : {1, 0}) {
    const auto unseeded = std::ranges::find(drawn[side], "", &Facts::value_type::second);
    if (unseeded == drawn[side].end()) continue;
    difference.cause = "unseeded";
    difference.blamed = side;
    difference.tensor = unseeded->first;
    difference.figures["unseeded"] = "driver";
    difference.detail += fmt::format(" The driver sampled them from {}, which it never seeded.",
                                     generator_text(unseeded->first));
    difference.remedy = "Seed the driver, before this line. " + seeding_remedy(unseeded->first);
    return;
  }
  for (const auto& [name, state] : drawn[0]) {
    const auto other = drawn[1].find(name);
    if (other == drawn[1].end() || other->second == state) continue;
    difference.cause = "rng-state";
    difference.tensor = name;
    difference.detail += fmt::format(" The driver seeded {}, but sampled from another state of it.",
                                     generator_text(name));
    difference.remedy =
        "Use one seed, and give the search a generator that nothing else draws "
        "from: search_alg=BasicVariantGenerator(random_state=N).";
    return;
  }
  difference.cause = "program";
  difference.detail += " No state of a generator that was seen explains that.";
  difference.remedy =
      "Use one search space, and give the searcher one seed of its own. If it learns from results, "
      "run one trial at a time. Sample with NumPy: Ray itself draws from Python's generator.";
}

Difference drivers_difference(const Both<std::vector<const Part*>>& proposals,
                              const Both<const Part*>& own) {
  Difference difference = state_difference("", {spot_in(*own[0]), spot_in(*own[1])}, 1);
  difference.process = "driver";
  difference.detail = fmt::format("The searches try other configurations: A has {}, and B {}.",
                                  configuration_text(own[0]->facts_under(record::kSearched)),
                                  configuration_text(own[1]->facts_under(record::kSearched)));
  blame_driver({drawn_by(proposals[0]), drawn_by(proposals[1])}, difference);
  return difference;
}

// One root stands for all the generators that a trial did not seed. A worker has its own advice.
void word_for_trial(const Both<const Part*>& trials, std::vector<Difference>& differences) {
  const auto is_own = [](const Difference& difference) {
    return difference.cause == "unseeded" && difference.process.empty();
  };
  const auto root = std::ranges::find_if(differences, is_own);
  if (root == differences.end()) return;
  std::vector<std::string> generators;
  std::string remedies;
  for (const Difference& difference : differences) {
    if (!is_own(difference)) continue;
    if (!generators.empty()) root->more_tensors.push_back(difference.tensor);
    generators.push_back(generator_text(difference.tensor));
    const std::string remedy = seeding_remedy(difference.tensor);
    if (remedies.find(remedy) == std::string::npos) remedies += " " + remedy;
  }
  const Spot start = spot_in(*trials[root->blamed]);
  Spot& spot = root->spots[root->blamed];
  if (spot.file.empty()) std::tie(spot.file, spot.line) = std::tie(start.file, start.line);
  root->figures["unseeded"] = "trial";
  root->detail = fmt::format(
      "The trial never seeds {}. It runs in an actor, which no seed set outside it reaches; a "
      "reused one goes on from wherever the trial before left off.",
      listed(generators, 3));
  root->remedy = fmt::format("Seed each trial first thing{}.{}",
                             start.file.empty() ? "" : ", at " + line_text(start), remedies);
  differences.erase(std::remove_if(root + 1, differences.end(), is_own), differences.end());
}

// Libraries draw from Python's and NumPy's generators to no effect, but Keras seeds weights so.
bool may_reach_training(const Item& generator, const Steps& steps) {
  if (!is_host_generator(generator.name) || !generator.draws.empty()) return true;
  return std::ranges::any_of(items_of(steps, Role::parameter), [](const Items& items) {
    const Both<const Reading*> found{earliest(items[0]), earliest(items[1])};
    return found[0] != nullptr && found[1] != nullptr && found[0]->recipe == 0 &&
           items[0]->form == items[1]->form && found[0]->hash != found[1]->hash;
  });
}

// Trials of other configurations cannot be compared, but each shows by itself what it did not seed.
void add_unseeded_trial(const Both<const record::Trace*>& traces, Outcome& outcome) {
  Both<const Part*> trials{};
  Both<std::optional<Step>> steps;
  for (const std::size_t side : {0, 1}) {
    const std::vector<const Part*> all = parts_of_kind(*traces[side], PartKind::trial);
    if (all.empty()) return;
    trials[side] = all.front();
    steps[side] = traces[side]->read(trials[side]->id)->next();
    if (!steps[side]) return;
  }
  const Steps first{&*steps[0], &*steps[1]};
  std::vector<Difference> found;
  for (const Items& items : items_of(first, Role::generator)) {
    const bool is_unseeded = std::ranges::all_of(items, [](const Item* item) {
      return item != nullptr && item->before && item->used &&
             item->seeding == record::Seeding::none;
    });
    if (!is_unseeded || items[0]->before->hash == items[1]->before->hash) continue;
    if (!may_reach_training(*items[0], first)) continue;
    found.push_back(state_difference("unseeded", {spot_in(*trials[0]), spot_in(*trials[1])}, 1));
    found.back().tensor = items[0]->name;
  }
  if (found.empty()) return;
  word_for_trial(trials, found);
  Difference& root = outcome.differences.emplace_back(std::move(found.front()));
  root.process = "trial";
  root.spots[0].step = root.spots[1].step = 1;
}

void note_unrecorded(const record::Trace& trace, std::size_t side, Outcome& outcome) {
  std::set<std::string> ids;
  for (const Part* part : parts_of_kind(trace, PartKind::driver)) {
    ids.insert(part->fact(record::kTrialId));
  }
  for (const Part* part : parts_of_kind(trace, PartKind::trial)) {
    ids.erase(part->fact(record::kTrialId));
  }
  if (ids.empty()) return;
  outcome.unread.push_back(fmt::format("{} in {}, which ran elsewhere or left nothing to record",
                                       counted(ids.size(), "trial"), kSideNames[side]));
}

}  // namespace

void compare_searches(const Both<const record::Trace*>& traces, Outcome& outcome) {
  Both<std::vector<const Part*>> proposals;
  for (const std::size_t side : {0, 1}) {
    proposals[side] = parts_of_kind(*traces[side], PartKind::driver);
    note_unrecorded(*traces[side], side, outcome);
  }
  // If only one has trials of its own, the other has merely stopped earlier.
  const Both<const Part*> own{first_own(proposals[0], proposals[1]),
                              first_own(proposals[1], proposals[0])};
  if (own[0] == nullptr || own[1] == nullptr) return;
  const bool blames_trial = std::ranges::any_of(outcome.differences, [](const Difference& known) {
    return known.figures.contains("unseeded");
  });
  outcome.differences.insert(outcome.differences.begin(), drivers_difference(proposals, own));
  if (!blames_trial) add_unseeded_trial(traces, outcome);
}

void explain_trials(const Both<const Run*>& runs, Outcome& outcome) {
  const Both<const Part*> trials{&runs[0]->part(), &runs[1]->part()};
  word_for_trial(trials, outcome.differences);
  std::vector<std::string> keys;
  const Facts others = trials[1]->facts_under(record::kFixed);
  for (const auto& [key, hash] : trials[0]->facts_under(record::kFixed)) {
    const auto other = others.find(key);
    if (other != others.end() && other->second != hash) keys.push_back(key);
  }
  if (keys.empty()) return;
  outcome.asides.push_back(
      {.kind = "configuration",
       .text = fmt::format("The configurations differ in {}, which the search does not vary.",
                           listed(keys, 4))});
}

}  // namespace samebits::diff
