#include "diff/lining.h"

#include <algorithm>
#include <cmath>

#include "diff/history.h"
#include "diff/snapshots.h"

namespace samebits::diff {
namespace {

using Hashes = std::set<std::uint64_t>;

// What tells one point of a run from the others.
struct Signs {
  Hashes parameters;  // those that are trained
  Hashes recipes;
  Hashes moments;  // the optimizer's state, where it is not blank
  Hashes batch;
  Hashes generators;  // a snapshot's, which has few other equal bits once anything is lost
  Counts counts;
};

Signs signs_of(const Step& step, bool at_end) {
  Signs signs{.counts = counts_of(step)};
  std::set<std::string_view> trained;
  const bool snapshot = is_snapshot(step);
  for (const Item& item : step.items) {
    if (item.role == Role::gradient) trained.insert(item.name);
  }
  for (const Item& item : step.items) {
    const Reading* reading = at_end ? latest(&item) : earliest(&item);
    if (reading == nullptr) continue;
    if (item.role == Role::parameter && (trained.empty() || trained.contains(item.name))) {
      signs.parameters.insert(reading->hash);
      signs.recipes.insert(reading->recipe);
    } else if (item.role == Role::batch && !at_end) {
      signs.batch.insert(reading->hash);
    } else if (item.role == Role::generator && snapshot && item.used) {
      signs.generators.insert(reading->hash);
    } else if (item.role == Role::optimizer_state && (at_end || snapshot || item.before)) {
      if (reading->number && item.name.ends_with("/step")) {
        signs.counts.emplace("optimizer", *reading->number);
      } else if (!reading->sketch || reading->sketch->norm != 0) {
        signs.moments.insert(reading->hash);
      }
    }
  }
  return signs;
}

// Of a closing step, which has no gradients to tell them by.
Hashes trained_parameters(const Step& closing, const Step& end) {
  Hashes hashes;
  for (const Item& item : closing.items) {
    if (item.role == Role::parameter && item.after &&
        find_item(end, Role::gradient, item.name) != nullptr) {
      hashes.insert(item.after->hash);
    }
  }
  return hashes;
}

double share_in(const Hashes& some, const Hashes& others) {
  const auto shared = std::ranges::count_if(some, [&](auto hash) { return others.contains(hash); });
  return some.empty() ? 0 : static_cast<double>(shared) / static_cast<double>(some.size());
}

struct Fit {
  double votes = 0;
  std::string evidence;
};

// Any one of these may be what the resumed run has lost, so they vote. Equal bits count double.
// A count that is still at its start says nothing, and a batch alone may come round again.
Fit fit_of(const Signs& start, const Signs& point, const Counts& initial) {
  constexpr double kMostOfCounts = 1.25;  // so that they and the batch do not outvote equal bits
  const double parameters = share_in(start.parameters, point.parameters);
  const double moments = share_in(start.moments, point.moments);
  const auto counts = std::ranges::count_if(start.counts, [&](const auto& count) {
    const auto there = point.counts.find(count.first);
    const auto first = initial.find(count.first);
    return there != point.counts.end() && there->second == count.second &&
           count.second != (first == initial.end() ? 0 : first->second);
  });
  const double generators = share_in(start.generators, point.generators) > 0 ? 2 : 0;
  Fit fit{(2 * parameters) + (2 * moments) + std::min(static_cast<double>(counts), kMostOfCounts) +
          generators};
  if (fit.votes > 0) fit.votes += share_in(start.batch, point.batch) / 2;
  fit.evidence = parameters == 1  ? "its parameters"
                 : moments == 1   ? "its optimizer's state"
                 : counts > 0     ? "its step count"
                 : generators > 0 ? "its generators"
                                  : "some of its parameters";
  return fit;
}

// A checkpoint from another machine has no equal bits, but it is far nearer to one point of this
// run than a step is long.
Fit with_nearness(Fit fit, const Step& first, const Step& step, bool at_end) {
  constexpr double kShareOfStep = 0.25;
  double apart = 0;
  double moved = 0;
  for (const auto [own, other] : items_of({&first, &step}, Role::parameter)) {
    if (own == nullptr || other == nullptr || !own->before || !other->before || !other->after)
      continue;
    const auto& found = own->before->sketch;
    const auto& before = other->before->sketch;
    const auto& after = other->after->sketch;
    if (!found || !before || !after || own->before->hash == latest(own)->hash) continue;
    apart += squared_distance(*found, at_end ? *after : *before);
    moved += squared_distance(*before, *after);
  }
  if (apart == 0 || !(apart < kShareOfStep * kShareOfStep * moved)) return fit;
  return {fit.votes + 1.5, "parameters that are nearly equal"};
}

// For a snapshot, which has no state from before its step.
bool counts_on_from(const Step& first, const History& history) {
  const bool resized =
      first.samples > 0 && history.batch_size() > 0 && !history.had_batch_of(first.samples);
  return std::ranges::any_of(counts_of(first), [&](const auto& count) {
    const auto next = history.next_counts().find(count.first);
    if (next == history.next_counts().end() || count.second <= 1) return false;
    const double by_samples =
        static_cast<double>(history.samples()) / static_cast<double>(first.samples);
    return count.second >= next->second || (resized && std::abs(count.second - by_samples) < 2);
  });
}

// A snapshot that has lost its count and its moments has no equal bits left. It starts the schedule
// again, with weights that are far nearer to this point than to the run's start.
Fit fit_of_restart(const Step& first, const Step& start, const Step& step) {
  const auto rate = [](const Step& one) { return number_in(latest(first_item(one, Role::rate))); };
  const double here = distance_in({&first, &step}, Role::parameter).value_or(1);
  const double there = distance_in({&first, &start}, Role::parameter).value_or(0);
  if (counts_of(first) != counts_of(start) || rate(first) != rate(start) || !(here < there / 2)) {
    return {};
  }
  return {(1 - (here / there)) / 4, "parameters that are nearly equal"};
}

std::pair<Fit, std::int64_t> best_point(const Side& whole, const Step& first) {
  Signs start = signs_of(first, false);
  std::pair<Fit, std::int64_t> best;
  const auto offer = [&](Fit fit, std::int64_t skipped) {
    if (fit.votes > best.first.votes) best = {std::move(fit), skipped};
  };
  const auto reader = whole.trace->read(whole.part->part.id);
  History history;
  Counts initial;
  Hashes closing;  // the parameters, which may have changed since the last step
  while (const std::optional<Step> step = reader->next()) {
    if (step->closing) {
      closing = trained_parameters(*step, history.end());
      history.add(*step);
      continue;
    }
    const Signs point = signs_of(*step, false);
    if (history.steps() == 0) {
      initial = point.counts;
      // State that is lost starts again, as Adagrad's does from 0.1, and so says nothing.
      for (const std::uint64_t hash : point.moments) start.moments.erase(hash);
      for (const std::uint64_t hash : point.generators) start.generators.erase(hash);
    }
    Fit fit = with_nearness(fit_of(start, point, initial), first, *step, false);
    const bool has_same_batch = !start.batch.empty() && start.batch == point.batch;
    if (fit.votes == 0 && history.steps() > 0 && is_snapshot(first)) {
      // The nearest point is the checkpoint, unless its batch shows that it is the step after.
      const bool is_same_step =
          has_same_batch && signs_of(history.end(), false).batch != point.batch;
      offer(fit_of_restart(first, history.start(), *step),
            history.steps() + (is_same_step ? 0 : 1));
    }
    // Two runs that both start afresh have their first batch in common, if nothing else.
    if (history.steps() == 0 && fit.votes == 0 && start.moments.empty() && has_same_batch) {
      fit.votes = 0.5;
    }
    offer(std::move(fit), history.steps());
    history.add(*step);
  }
  Signs end = signs_of(history.end(), true);
  end.parameters.merge(closing);
  for (const auto& [name, number] : history.next_counts()) end.counts[name] = number;
  offer(with_nearness(fit_of(start, end, initial), first, history.end(), true), history.steps());
  if (counts_on_from(first, history)) {
    // A snapshot may hold its count twice, and the run may have passed it at another batch size.
    offer({is_snapshot(first) ? 1.8 : 1.25, "its step count"}, history.steps());
  }
  return best;
}

}  // namespace

Lining line_up(const Both<Side>& sides) {
  Both<Step> firsts;
  for (const std::size_t side : {0, 1}) {
    if (sides[side].part->steps == 0) return {};
    firsts[side] = sides[side].trace->read(sides[side].part->part.id)->next().value_or(Step());
  }
  const Both<Signs> starts{signs_of(firsts[0], false), signs_of(firsts[1], false)};
  const bool made_alike = starts[0].recipes == starts[1].recipes && !starts[0].recipes.contains(0);
  if (!starts[0].parameters.empty() && starts[0].moments == starts[1].moments &&
      (made_alike || starts[0].parameters == starts[1].parameters)) {
    return {};
  }
  Lining lining;
  double most = 0;
  for (const std::size_t side : {1, 0}) {
    auto [fit, skipped] = best_point(sides[1 - side], firsts[side]);
    if (skipped == 0 || fit.votes <= most) continue;
    most = fit.votes;
    lining = {side, skipped, std::move(fit.evidence)};
  }
  return lining;
}

}  // namespace samebits::diff
