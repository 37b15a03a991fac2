#include "reference/screen.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "reference/rule.h"

namespace samebits {
namespace {

constexpr std::size_t kWidestVector = 8;

double excess_of(double got, double value, const Grid& grid) {
  return std::abs(got - value) - (std::min(grid.ulp(got), grid.ulp(value)) / 2);
}

bool is_finite_throughout(const Tensor& tensor) {
  return std::ranges::all_of(tensor.values(), [](double x) { return std::isfinite(x); });
}

// A float64 result may agree with the screen only because both have overflowed on the way.
bool may_share_an_overflow(const Call& call, const Tensors& result) {
  const auto overflowed = [](const auto& output) {
    return output.second.format() == Format::float64 && !is_finite_throughout(output.second);
  };
  return std::ranges::any_of(result, overflowed) &&
         std::ranges::all_of(call.inputs,
                             [](const auto& input) { return is_finite_throughout(input.second); });
}

}  // namespace

Screen::Screen(std::span<const OutputSpec> outputs, const Tensors& result,
               const Arithmetic& arithmetic, bool heeds_drift)
    : arithmetic_(arithmetic), heeds_drift_(heeds_drift) {
  for (const OutputSpec& output : outputs) {
    const auto given = result.find(output.name);
    found_.suspect |= given == result.end() || given->second.format() != output.format ||
                      given->second.shape() != output.shape;
    size_ += element_count(output.shape);
    ends_.emplace_back(size_, grid_of(output.format));
  }
  if (found_.suspect) return;
  got_ = std::make_unique_for_overwrite<double[]>(size_ + kWidestVector);
  std::fill_n(got_.get() + size_, kWidestVector, 0.0);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    result.at(outputs[i].name).read(got_.get() + (i == 0 ? 0 : ends_[i - 1].first));
  }
}

const Grid& Screen::grid_at(std::size_t place) const {
  return std::ranges::find_if(ends_, [&](const auto& end) { return place < end.first; })->second;
}

std::pair<std::size_t, std::size_t> Screen::compare_block(std::size_t length) {
  const Grid& grid = grid_at(next_);
  double* got = got_.get() + next_;
  // The last vector is filled up with zeros, in place of the elements that follow.
  const std::size_t spare = -length % kWidestVector;
  std::array<double, kWidestVector> following{};
  std::swap_ranges(got + length, got + length + spare, following.begin());
  std::fill_n(values_.begin() + length, spare, 0.0);
  std::fill_n(limits_.begin() + length, spare, 0.0);
  const BlockComparison block = compare(got, values_.data(), limits_.data(), length + spare, grid);
  std::copy_n(following.begin(), spare, got + length);

  block_is_clear_ = block.clear;
  if (!block.clear) return {0, length};
  found_.exact &= block.exact;
  found_.telling |= block.telling;
  found_.error = std::max(found_.error, block.error);
  found_.error_ulps = std::max(found_.error_ulps, block.error_ulps);
  found_.error_squares += block.error_squares;
  found_.value_squares += block.value_squares;
  if (block.share <= largest_share_) return {0, 0};
  largest_share_ = block.share;
  std::size_t worst = 0;
  while (block.share > 0 && worst + 1 < length &&
         !(excess_of(got[worst], values_[worst], grid) / limits_[worst] >= block.share)) {
    ++worst;
  }
  return {worst, worst + 1};
}

void Screen::look_closely(std::size_t place, const Expected& expected) {
  const auto& [value, allowance] = expected;
  const Grid& grid = grid_at(place);
  const double got = got_[place];
  const double limit = limit_of(allowance.error, allowance.drift);
  const double excess = excess_of(got, value, grid);
  const bool rounds = got == grid.round(value) || (std::isnan(got) && std::isnan(value));
  const bool free = allowance.undefined || (std::isnan(got) && allowance.may_be_nan);
  const bool flushed =
      arithmetic_.flushes && got == 0 && std::abs(value) - limit < grid.least_normal();
  const bool inside = (excess < limit || flushed) && !(allowance.never_negative && got < 0);
  double share = rounds || free || flushed ? 0 : excess / limit;
  if (!rounds && !free && !inside) {
    found_.suspect = true;
    share = std::isnan(share) ? kUnbounded : std::max(share, 1.0);
  }
  found_.exact &= rounds && (limit == 0 || !std::isfinite(value));
  found_.unproven |= allowance.blind && !rounds && !free;
  found_.blind |= allowance.blind;
  if (const double error = std::abs(got - value); std::isfinite(error) && !block_is_clear_) {
    found_.telling |= std::abs(value) > 2 * limit;
    found_.error = std::max(found_.error, error);
    found_.error_ulps = std::max(found_.error_ulps, error / grid.ulp(value));
    found_.error_squares += error * error;
    found_.value_squares += value * value;
  }
  if (share > found_.worst.share) found_.worst = {place, got, expected, excess, share};
}

void Problem::screen(Screen& screen) const {
  std::vector<Truth> truths(screen.size());
  add_float64(truths);
  for (Truth& truth : truths) truth.value = truth.float64;
  const std::vector<Allowance> allowed = allowances(screen.arithmetic(), truths);
  std::size_t first = 0;
  for (const OutputSpec& output : outputs()) {
    const std::size_t count = element_count(output.shape);
    screen.see(count, [&](std::size_t i) {
      return Expected{truths[first + i].value, allowed[first + i]};
    });
    first += count;
  }
}

Screening screened(const Call& call, const Tensors& result, const Arithmetic& arithmetic,
                   bool heeds_drift) {
  const std::unique_ptr<Problem> problem = rule_for(call.operation).problem(call);
  Screen screen(problem->outputs(), result, arithmetic, heeds_drift);
  if (screen.found().suspect) return screen.found();
  problem->screen(screen);
  if (!screen.has_seen_all()) throw Error(call.operation + " has left elements unscreened");
  Screening found = screen.found();
  found.suspect = found.suspect || may_share_an_overflow(call, result);
  return found;
}

}  // namespace samebits
