#include "diff/generators.h"

#include <fmt/format.h>

#include <algorithm>

#include "diff/history.h"
#include "diff/random_layout.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

using record::Seeding;

// Such draws leave their generators in other states.
bool differ_in_shape(const Steps& steps, const Calls& calls) {
  return calls[0]->operation == calls[1]->operation &&
         calls[0]->draw->after != calls[1]->draw->after &&
         !std::ranges::equal(steps[0]->outputs(*calls[0]), steps[1]->outputs(*calls[1]), {},
                             &TensorPrint::form, &TensorPrint::form);
}

// Of a model that only this side has, if the call may be its initialisation. The call's own line is
// a layer's, which the trained model may share.
const Item* extra_parameter(const Steps& steps, std::size_t side, const CallPrint& call) {
  const auto outputs = steps[side]->outputs(call);
  if (!draws_weights(call) || outputs.empty()) return nullptr;
  for (const Items& items : items_of(steps, Role::parameter)) {
    const Item* item = items[side];
    if (items[1 - side] == nullptr && item->form == outputs[0].form &&
        item->name.find('/') != std::string_view::npos) {
      return item;
    }
  }
  return nullptr;
}

bool is_late(const Item* item) { return item != nullptr && item->seeding == Seeding::late; }

}  // namespace

Generators::Track& Generators::track_of(std::string_view name) {
  const auto found = tracks_.find(name);
  return found != tracks_.end() ? found->second : tracks_[std::string(name)];
}

Generators::Track& Generators::chooser_of(const CallPrint& call) {
  return track_of(call.draw->generator.empty() ? seeder_ : call.draw->generator);
}

// Also where one trace holds both halves of a run.
bool Generators::is_resuming(std::size_t side) const {
  return restored_in_[side] == steps_[side]->number &&
         restored_in_[1 - side] != steps_[1 - side]->number;
}

Generators::Extra Generators::extra_draw(std::size_t side, const CallPrint& call) const {
  Extra extra{.side = side,
              .spot = spot_of(*steps_[side], call),
              .operation = std::string(call.operation),
              .starts_pass = draws_a_seed(call)};
  if (const Item* built = is_resuming(side) ? nullptr : extra_parameter(steps_, side, call)) {
    extra.spot = spot_of(*steps_[side], built);
    extra.model = built->name.substr(0, built->name.find('/'));
  }
  if (!extra.starts_pass) return extra;
  // All DataLoaders make the same call, so the extra one may have been matched in this one's place.
  for (const Both<Spot>& spots : seeds_) {
    const std::string own = line_text(spots[side]);
    const std::string other = line_text(spots[1 - side]);
    const bool is_new = !seed_lines_[side].contains(own) && seed_lines_[1 - side].contains(other);
    if (is_new || (own != other && other == line_text(extra.spot))) {
      extra.spot = spots[side];
      break;
    }
  }
  return extra;
}

void Generators::begin_step(const Steps& steps) {
  steps_ = steps;
  for (const Both<Spot>& spots : std::exchange(seeds_, {})) {
    for (const std::size_t side : {0, 1}) seed_lines_[side].insert(line_text(spots[side]));
  }
  std::erase_if(tracks_, [](const auto& entry) {
    return entry.second.has_met_again && !entry.second.is_explained;
  });
  for (const std::size_t side : {0, 1}) {
    for (const Item& item : steps[side]->items) {
      if (item.role != Role::generator || !item.before) continue;
      track_of(item.name).states[side] = item.before->hash;
      if (item.seeding == Seeding::restored && restored_in_[side] == 0) {
        restored_in_[side] = steps[side]->number;
      }
    }
  }
}

bool Generators::compare(const Calls& calls) {
  const Both<record::Draw> draws{*calls[0]->draw, *calls[1]->draw};
  Track& track = track_of(draws[0].generator);
  track.has_calls = true;
  track.states = {draws[0].after, draws[1].after};
  const bool agree = draws[0].before == draws[1].before;
  // What was drawn before a late seeding still differs after it.
  const bool was_unseeded = track.difference && track.difference->cause == "unseeded";
  if (agree && !track.is_explained && !was_unseeded && !draws[0].generator.empty())
    track = {track.states, {}, {}, true};
  if (!agree && calls[0]->module.empty() && !draws_a_seed(*calls[0])) {
    track.may_choose_data = chooser_of(*calls[0]).may_choose_data = true;
  }
  if (draws_a_seed(*calls[0])) {
    seeder_ = draws[0].generator;
    seeds_.push_back({spot_of(*steps_[0], *calls[0]), spot_of(*steps_[1], *calls[1])});
  }
  const bool same_values =
      std::ranges::equal(steps_[0]->outputs(*calls[0]), steps_[1]->outputs(*calls[1]), {},
                         &TensorPrint::hash, &TensorPrint::hash);
  if (agree && differ_in_shape(steps_, calls)) {
    // Another batch is a root of its own. Another model may be one that is never trained.
    track.is_explained = track.is_explained || !draws_weights(*calls[1]);
    const bool is_in_a = extra_parameter(steps_, 0, *calls[0]) != nullptr;
    track.extra = is_in_a ? extra_draw(0, *calls[0]) : extra_draw(1, *calls[1]);
    return false;
  }
  const bool same_draw = agree && same_values && draws[0].after == draws[1].after;
  if (track.is_explained || track.difference || same_draw) {
    return agree && !(track.is_explained && ledger_.has_cause("rng-layout"));
  }
  const Both<Spot> spots{spot_of(*steps_[0], *calls[0]), spot_of(*steps_[1], *calls[1])};
  Difference layout{.spots = spots, .operation = std::string(calls[0]->operation)};
  if (explain_layout({MadeCall{&ledger_.sides[0].trace->heading, steps_[0], calls[0]},
                      MadeCall{&ledger_.sides[1].trace->heading, steps_[1], calls[1]}},
                     layout)) {
    // Between the CPU and a GPU, each side has moved a generator that the other has not.
    for (const record::Draw& draw : draws) {
      Track& moved = track_of(draw.generator);
      moved.difference = layout;
      moved.has_calls = moved.is_explained = true;
    }
    ledger_.add("rng-layout", std::move(layout));
    return false;
  }
  if (agree) return true;
  track.difference = difference_of(draws[0].generator, track, spots);
  if (track.difference->operation.empty()) track.difference->operation = calls[0]->operation;
  return false;
}

void Generators::note_unmatched(std::size_t side, const CallPrint& call) {
  if (draws_a_seed(call)) seeder_ = call.draw->generator;
  // Within an epoch, the whole run's order was drawn before the steps that are shared.
  if (shuffles(call) && ledger_.resumed == side && ledger_.is_first_step()) {
    chooser_of(call).may_choose_data = true;
  }
  if (call.draw->generator.empty()) return;
  Track& track = track_of(call.draw->generator);
  track.has_calls = true;
  // What the whole run drew before its checkpoint is no extra.
  const bool precedes_checkpoint =
      ledger_.is_resuming() && side != ledger_.resumed && call.module.empty();
  if (!track.extra && !precedes_checkpoint && call.draw->before == track.states[1 - side]) {
    track.extra = extra_draw(side, call);
  }
  track.states[side] = call.draw->after;
}

void Generators::compare_states() {
  for (const Items& items : items_of(steps_, Role::generator)) {
    if (latest(items[0]) == nullptr || latest(items[1]) == nullptr) continue;
    const std::string_view name = items[0]->name;
    Track& track = track_of(name);
    if (track.is_explained || track.difference) continue;
    const bool drew_unseeded =
        !track.has_calls && !ledger_.resumed && (is_late(items[0]) || is_late(items[1]));
    const bool differs = latest(items[0])->hash != latest(items[1])->hash;
    if (!differs) track.extra.reset();
    const bool agreed = earliest(items[0])->hash == earliest(items[1])->hash;
    const bool is_used = (items[0]->used && items[1]->used) || (agreed && !ledger_.is_resuming());
    if (agreed && !track.has_calls && !ledger_.is_resuming()) track.extra = extra_host_draw(items);
    track.has_met_again = !differs && track.extra && !drew_unseeded;
    track.may_follow_data = agreed && differs && !track.has_calls && !track.extra;
    const bool may_matter = track.has_calls ? track.extra || track.may_choose_data : is_used;
    if (!drew_unseeded && !track.has_met_again && !(differs && may_matter)) continue;
    track.difference =
        difference_of(name, track, {spot_of(*steps_[0], items[0]), spot_of(*steps_[1], items[1])});
  }
}

// The first line of the side that has more, among those that the other lacks.
std::optional<Generators::Extra> Generators::extra_host_draw(const Items& items) const {
  if (items[0]->draws.size() == items[1]->draws.size()) return std::nullopt;
  const std::size_t side = items[0]->draws.size() > items[1]->draws.size() ? 0 : 1;
  const auto& own = items[side]->draws;
  const auto& others = items[1 - side]->draws;
  // An edit to the script moves its lines, which leaves the functions to go by.
  const bool has_moved = !std::ranges::all_of(others, [&](const record::HostDraw& other) {
    return std::ranges::any_of(
        own, [&](const auto& one) { return one.source.line == other.source.line; });
  });
  const record::HostDraw& draw =
      *std::ranges::mismatch(own, others, [&](const auto& a, const auto& b) {
         return a.function == b.function && (has_moved || a.source.line == b.source.line);
       }).in1;
  return Extra{side,
               {steps_[side]->number, std::string(draw.source.file), draw.source.line},
               std::string(draw.function)};
}

void Generators::describe_extra(std::string_view name, const Extra& extra,
                                Difference& difference) const {
  difference.blamed = extra.side;
  difference.spots[extra.side] = extra.spot;
  difference.operation = extra.operation;
  difference.detail =
      fmt::format("Only {} draws numbers from {} here{}, which shifts every later draw.",
                  kSideNames[extra.side], generator_text(name),
                  !extra.model.empty() ? fmt::format(", to build `{}`", extra.model)
                  : extra.starts_pass  ? ", as a DataLoader does to start a pass"
                                       : "");
  if (is_resuming(extra.side)) {
    difference.remedy =
        "Restore the generator after this line. To resume within a shuffled epoch, first restore "
        "the state that the epoch began with, and skip the batches that were done.";
  } else if (is_host_generator(name)) {
    difference.remedy = "Give the extra draws a generator of their own.";
  } else {
    difference.remedy =
        "Make the extra draws within torch.random.fork_rng(), or give the DataLoader and whatever "
        "else must not shift a generator of its own.";
  }
}

Difference Generators::difference_of(std::string_view name, const Track& track,
                                     const Both<Spot>& spots) const {
  Difference difference = state_difference("rng-state", spots, ledger_.resumed.value_or(1));
  difference.tensor = name;
  const std::string what = generator_text(name);
  if (track.extra) {
    describe_extra(name, *track.extra, difference);
    return difference;
  }
  const Items items{find_item(*steps_[0], Role::generator, name),
                    find_item(*steps_[1], Role::generator, name)};
  const auto seeding = [&](std::size_t side) {
    return items[side] == nullptr ? Seeding::seeded : items[side]->seeding;
  };
  std::vector<std::string> unseeded;
  for (const std::size_t side : {0, 1}) {
    if (seeding(side) == Seeding::none) unseeded.emplace_back(kSideNames[side]);
  }
  // Two runs may both be resumed, and one of them without it.
  const bool one_restores = (seeding(0) == Seeding::restored) != (seeding(1) == Seeding::restored);
  if (!ledger_.resumed && ledger_.is_first_step() && one_restores) {
    difference.blamed = seeding(0) == Seeding::restored ? 1 : 0;
    difference.detail =
        fmt::format("{} restores {}, and {} does not.", kSideNames[1 - difference.blamed], what,
                    kSideNames[difference.blamed]);
    difference.remedy = restoring_remedy(name);
  } else if (!ledger_.resumed && unseeded.empty() && (is_late(items[0]) || is_late(items[1]))) {
    difference.cause = "unseeded";
    difference.blamed = is_late(items[1]) ? 1 : 0;
    difference.detail =
        fmt::format("{} draws from {} before {} seeds it.", kSideNames[difference.blamed], what,
                    line_text(spot_of(*steps_[difference.blamed], items[difference.blamed])));
    difference.remedy = seeding_remedy(name);
  } else if (!ledger_.resumed && !unseeded.empty()) {
    difference.cause = "unseeded";
    difference.blamed = seeding(1) == Seeding::none ? 1 : 0;
    difference.detail = fmt::format("Nothing seeded {} in {}.", what, listed(unseeded));
    difference.remedy = seeding_remedy(name);
  } else if (ledger_.resumed || !ledger_.is_first_step()) {
    const bool restored = seeding(difference.blamed) == Seeding::restored;
    difference.detail = fmt::format(
        "{} goes on with another state of {}: {}.", kSideNames[difference.blamed], what,
        restored ? "it was restored, but not to this point of the run" : "it was not restored");
    difference.remedy = restoring_remedy(name);
  } else {
    difference.detail = fmt::format("The runs seed {} differently, or at different points.", what);
    difference.remedy = seeding_remedy(name);
  }
  return difference;
}

bool Generators::could_have(std::string_view name, const Track& track, Effect effect) {
  switch (effect) {
    case Effect::drawn_tensor:
      return track.has_calls || !is_host_generator(name);
    case Effect::data:
      // TensorFlow's draws are not among the calls. A layer's own seed draws within the model.
      return track.may_choose_data || is_host_generator(name) ||
             (!track.has_calls && !name.starts_with("torch") && !name.ends_with("/seed"));
    case Effect::order:
      return track.may_choose_data;
    case Effect::number:
      return is_host_generator(name);
    case Effect::anything:
      break;
  }
  return true;
}

bool Generators::explain(Effect effect) {
  // A library seeds a generator of its own from one of the others, as a shuffling sampler does.
  const auto is_seeder = [](const auto& entry) {
    return !entry.first.empty() && entry.second.difference && entry.second.has_calls;
  };
  const auto unnamed = tracks_.find("");
  if (unnamed != tracks_.end() && unnamed->second.difference &&
      std::ranges::any_of(tracks_, is_seeder)) {
    unnamed->second.is_explained = true;
  }
  const bool has_other_root =
      ledger_.has_cause("data") || std::ranges::any_of(tracks_, [&](const auto& entry) {
        const Track& track = entry.second;
        return track.difference && !track.may_follow_data && could_have(entry.first, track, effect);
      });
  bool explained = false;
  for (auto& [name, track] : tracks_) {
    if (!track.difference || !could_have(name, track, effect)) continue;
    explained = true;
    if (std::exchange(track.is_explained, true)) continue;
    if (!track.may_follow_data || !has_other_root) {
      ledger_.add("generator " + name, *track.difference);
    }
  }
  return explained;
}

void Generators::excuse_extra_draws(const Spot& spot) {
  for (auto& [name, track] : tracks_) {
    if (track.extra && line_text(track.extra->spot) == line_text(spot)) excuse(name);
  }
}

void Generators::excuse(std::string_view name) {
  Track& track = track_of(name);
  track.is_explained = true;
  if (!track.difference) track.difference.emplace();
}

void Generators::finish() {
  for (const auto& [name, track] : tracks_) {
    if (!track.difference || track.is_explained || track.has_met_again) continue;
    ledger_.set_aside("no-effect", fmt::format("The runs differ in the state of {}, but no draw "
                                               "from it was seen to reach the training.",
                                               generator_text(name)));
  }
}

}  // namespace samebits::diff
