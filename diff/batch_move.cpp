#include "diff/batch_move.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diff/batches.h"
#include "diff/schedule.h"
#include "reports/text.h"

namespace samebits::diff {
namespace {

struct Move {
  std::int64_t samples;  // seen before the checkpoint
  std::int64_t size;     // of the new batch
  // Rounded down, so that no sample is skipped.
  [[nodiscard]] std::int64_t step() const { return samples / size; }
  [[nodiscard]] std::int64_t repeated() const { return samples % size; }
};

// The earlier run's rates from the sample at which the new step starts, that one's first.
std::vector<double> rates_from(const History& history, std::int64_t sample) {
  std::vector<double> rates;
  for (const History::Moment& moment : history.moments()) {
    const bool is_last = &moment == &history.moments().back();
    if (moment.rate && (is_last || moment.samples_before + moment.samples > sample)) {
      rates.push_back(*moment.rate);
    }
  }
  return rates;
}

double growth_of(const History& history, const Move& move) {
  return static_cast<double>(move.size) / static_cast<double>(history.batch_size());
}

// The new step starts up to one new batch before the checkpoint, or one after if the user rounded
// up. In each further batch the schedule is taken to move as much as in the last two at most, both
// as a difference and as a factor.
bool follows_on(double rate, int batches_ahead, const History& history, const Move& move) {
  const auto [low, high] = std::ranges::minmax(rates_from(history, move.step() * move.size));
  const std::int64_t stride = std::max(move.size, history.batch_size());
  const auto [least, most] =
      std::ranges::minmax(rates_from(history, move.samples - (2 * stride) - 1));
  const double reach = batches_ahead * (most - least);
  const double floor = most > 0 ? low * std::pow(least / most, 2 * batches_ahead) : low;
  return are_one_rate(rate,
                      std::clamp(rate, std::min(low, std::max(low - reach, floor)), high + reach));
}

// The last two rates of the earlier run and the first two of the later, as three changes.
// Nothing if the rate stood still in the earlier run's last step.
std::optional<std::array<double, 3>> changes_across(const Seam& seam) {
  const auto& before = seam.earlier.moments();
  const auto& after = seam.later.first_moments();
  if (before.size() < 2 || after.size() < 2) return std::nullopt;
  const auto change = [](const History::Moment& from, const History::Moment& to) {
    return to.rate.value_or(0) - from.rate.value_or(0);
  };
  const double last = change(before[before.size() - 2], before.back());
  if (last == 0) return std::nullopt;
  return std::array{last, change(before.back(), after[0]), change(after[0], after[1])};
}

bool is_one_pace(double ratio) { return std::abs(ratio - 1) < 0.2; }

// Within a factor of the root of 2, a pace by steps is too like one by samples to tell them apart.
bool is_slight_growth(double growth) { return std::abs(std::log2(growth)) < 0.5; }

// A schedule that is written in steps moves as far with each step as before, whatever its samples.
bool goes_on_by_steps(const Seam& seam, const Move& move) {
  const auto changes = changes_across(seam);
  if (!changes || is_slight_growth(growth_of(seam.earlier, move))) return false;
  return std::ranges::all_of(*changes,
                             [&](double change) { return is_one_pace(change / (*changes)[0]); });
}

// One that is written in samples moves as far with each sample as before.
bool goes_on_by_samples(const Seam& seam, const Move& move) {
  const auto changes = changes_across(seam);
  const double growth = growth_of(seam.earlier, move);
  if (!changes || is_slight_growth(growth)) return false;
  return is_one_pace((*changes)[2] / (*changes)[0] / growth);
}

// The first rate may be the one that the optimizer's state brought along, so the second counts too,
// unless the schedule has stairs.
bool strays_in_second_step(const Seam& seam, const Move& move) {
  if (!changes_across(seam)) return false;
  return !follows_on(seam.later.first_moments()[1].rate.value_or(0), 3, seam.earlier, move);
}

// The count that went on by steps. A scheduler that counts epochs follows the samples by itself.
const Item* kept_count(const Seam& seam, const Step& first, const Move& move) {
  for (const auto& [name, count] : counts_of(first)) {
    const auto expected = seam.earlier.next_counts().find(name);
    if (expected != seam.earlier.next_counts().end() && std::abs(count - expected->second) <= 1 &&
        count + 1 >= static_cast<double>(seam.earlier.steps()) &&
        std::abs(count - static_cast<double>(move.step())) > 1) {
      return find_item(first, Role::count, name);
    }
  }
  return nullptr;
}

std::string lining_of(const History& history, const Move& move) {
  const auto whole = [](std::int64_t count) {
    return with_commas(static_cast<std::size_t>(count));
  };
  const std::int64_t size = history.batch_size();
  const bool is_even = history.samples() % size == 0;
  return fmt::format(
      "{} steps of {}{} are {} samples, so step {} at batch {}{}",
      whole(is_even ? history.samples() / size : history.steps()), is_even ? "" : "up to ",
      whole(size), whole(move.samples), whole(move.step()), whole(move.size),
      move.repeated() == 0 ? "" : fmt::format(" ({} samples repeat)", whole(move.repeated())));
}

}  // namespace

void compare_batch_move(Ledger& ledger, const Seam& seam) {
  const std::size_t later = *ledger.resumed;
  const Step& first = *seam.steps[later];
  const Move move{seam.earlier.samples(), first.samples};
  const std::string lining = lining_of(seam.earlier, move);
  ledger.compared().lining += fmt::format(" By samples seen, {}.", lining);

  const Items items{first_item(*seam.steps[0], Role::rate), first_item(*seam.steps[1], Role::rate)};
  const std::optional<double> rate = number_in(earliest(items[later]));
  const std::vector<double> rates = rates_from(seam.earlier, move.step() * move.size);
  const bool has_rates = rate && !rates.empty();
  // Keras's optimizer counts steps even where the rate comes from a count of the user's own.
  const Item* count = goes_on_by_samples(seam, move) ? nullptr : kept_count(seam, first, move);
  // A count that drives no schedule may stay as it is.
  const bool is_scheduled = !has_rates || has_scheduler(first) || seam.earlier.has_rate_varied() ||
                            seam.later.has_rate_varied();
  const bool strays = has_rates && !follows_on(*rate, 1, seam.earlier, move);
  const bool strays_later = has_rates && !strays && strays_in_second_step(seam, move);
  if ((count != nullptr && is_scheduled) || strays || strays_later ||
      goes_on_by_steps(seam, move)) {
    Difference difference = state_difference(
        "schedule", {spot_of(*seam.steps[0], items[0]), spot_of(*seam.steps[1], items[1])}, later);
    if (items[later] == nullptr) difference.spots[later] = spot_of(first, count);
    difference.tensor = (items[later] != nullptr ? items[later] : count)->name;
    difference.figures = {{"samples", std::to_string(move.samples)},
                          {"step", std::to_string(move.step())},
                          {"repeated", std::to_string(move.repeated())}};
    difference.detail = fmt::format(
        "{} changes the batch size, and {}: {}.", kSideNames[later],
        count == nullptr
            ? "its schedule does not follow the samples"
            : fmt::format("keeps the step count at {}", number_text(*earliest(count)->number)),
        lining);
    if (has_rates) {
      difference.figures.insert(
          {{"rate", number_text(rates.front())}, {"found", number_text(*rate)}});
      difference.detail += fmt::format(
          " The rate that goes with it is {:.6g}, and {} uses {:.6g}{}.", rates.front(),
          kSideNames[later], *rate,
          strays_later
              ? fmt::format(" and then {:.6g}", seam.later.first_moments()[1].rate.value_or(0))
              : "");
    }
    difference.remedy = fmt::format(
        "Resume at step {}, with a schedule that is written in samples. Saving the samples seen, "
        "and not the step count, makes that so at any batch size.",
        move.step());
    ledger.add("schedule", std::move(difference));
  }
  Both<std::int64_t> sizes{move.size, move.size};
  sizes[1 - later] = seam.earlier.batch_size();
  Difference data = batch_size_difference(seam.steps, sizes);
  data.blamed = later;
  ledger.add("data", std::move(data));
}

}  // namespace samebits::diff
