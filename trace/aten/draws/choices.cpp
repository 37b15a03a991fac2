// Draws of indices: randperm and multinomial.
#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "core/error.h"
#include "trace/aten/draws/draws.h"
#include "trace/aten/draws/sample.h"
#include "trace/aten/stretch.h"

namespace samebits::aten {
namespace {

// Of one call, for its cumulative chances.
constexpr std::size_t kMostWeights = std::size_t{1} << 22;

bool is_index(double draw, std::size_t count) {
  return draw >= 0 && draw < static_cast<double>(count) && draw == std::floor(draw);
}

// Chernoff's bound holds for draws without replacement too (Hoeffding, Probability inequalities
// for sums of bounded random variables, theorem 4). Whether each pair rises is a fair coin.
Objection test_shuffled(std::span<const double> draws, const Distribution& distribution) {
  if (Objection found = distribution.test(draws, kRareInAnAudit)) return found;
  std::size_t rising = 0;
  for (std::size_t i = 0; i + 1 < draws.size(); i += 2) rising += draws[i] < draws[i + 1] ? 1 : 0;
  return test_count("pairs rise", rising, draws.size() / 2, {0.5, 0.5}, kRareInAnAudit);
}

// The rows of weights of one call of multinomial, and the categories drawn from each.
class Choices {
 public:
  explicit Choices(const Binder& binder)
      : weights_(binder.tensor("self")),
        result_(binder.result()),
        chosen_(binder.result_tensor(result_)),
        categories_(weights_.extent(weights_.rank() - 1)),
        samples_(static_cast<std::size_t>(binder.integer("num_samples"))),
        replaces_(binder.flag("replacement")) {}

  [[nodiscard]] std::optional<Judgement> impossible() const {
    std::vector<std::size_t> last_row(replaces_ ? 0 : categories_);  // from one
    std::string_view why;
    const auto found = find_element(chosen_, [&](std::size_t index, double draw) {
      const std::size_t row = index / samples_;
      why = "which is no category";
      if (!is_index(draw, categories_)) return true;
      const auto category = static_cast<std::size_t>(draw);
      why = "which was drawn before, without replacement";
      if (!replaces_ && std::exchange(last_row[category], row + 1) == row + 1) return true;
      why = "a category of weight zero";
      return element_at(weights_, (row * categories_) + category) == 0 &&
             (replaces_ || index % samples_ < positive_in(row));
    });
    if (!found) return std::nullopt;
    return impossible_draw(result_, *found, element_at(chosen_, *found), why);
  }

  // Without replacement only the first draw of a row follows the weights.
  [[nodiscard]] Quantiles quantiles() const {
    const std::size_t rows = chosen_.size() / samples_;
    const std::size_t each = replaces_ ? std::min(samples_, kMostTosses) : 1;
    const std::size_t taken =
        std::max<std::size_t>(std::min(kMostWeights / categories_, kMostTosses / each), 1);
    const std::size_t stride = (rows + taken - 1) / taken;
    Quantiles quantiles;
    std::vector<double> sums(categories_ + 1);
    std::vector<double> draws(each);
    for (std::size_t row = 0; row < rows; row += stride) {
      read_stretch(weights_, row * categories_, std::span(sums).subspan(1));
      std::partial_sum(sums.begin(), sums.end(), sums.begin());
      if (!(sums.back() > 0 && std::isfinite(sums.back()))) continue;
      read_stretch(chosen_, row * samples_, draws);
      for (const double draw : draws) {
        const auto category = static_cast<std::size_t>(draw);
        quantiles.add(sums[category] / sums.back(),
                      (sums[category + 1] - sums[category]) / sums.back());
      }
    }
    return quantiles;
  }

  // A kernel searches running sums, whose errors and that of their total move a chance. Or it takes
  // the largest weight over an exponential draw, and may store both the draw and the quotient.
  [[nodiscard]] double blur() const {
    const Grid grid = grid_of(weights_.format());
    const double working = std::min(grid.unit_roundoff(), kFloat32.unit_roundoff());
    return (2 * static_cast<double>(categories_) * working) + (4 * grid.unit_roundoff()) +
           kGeneratorResolution;
  }

  [[nodiscard]] std::size_t count() const { return chosen_.size(); }

 private:
  // A row that runs out of positive weights goes on with the others.
  [[nodiscard]] std::size_t positive_in(std::size_t row) const {
    if (counted_row_ != row) {
      std::vector<double> weights(categories_);
      read_stretch(weights_, row * categories_, weights);
      positive_ = categories_ - static_cast<std::size_t>(std::ranges::count(weights, 0.0));
      counted_row_ = row;
    }
    return positive_;
  }

  Tensor weights_;
  Ref result_;
  Tensor chosen_;
  std::size_t categories_;
  std::size_t samples_;
  bool replaces_;
  mutable std::optional<std::size_t> counted_row_;
  mutable std::size_t positive_ = 0;
};

}  // namespace

void choose_multinomial(Binder& binder) {
  const Choices choices(binder);
  if (choices.count() == 0) {
    binder.conclude({});
  } else if (std::optional<Judgement> impossible = choices.impossible()) {
    binder.conclude(*std::move(impossible));
  } else {
    const Quantiles quantiles = choices.quantiles();
    Objection objection =
        test_draws(Distribution::quantiles(choices.blur()), quantiles.values(), 1);
    if (objection) objection = fmt::format("{}, {}", Quantiles::kMade, *objection);
    binder.conclude(verdict_on_draws(objection, quantiles.values().size(), choices.count()));
  }
}

void choose_permutation(Binder& binder) {
  const Tensor& drawn = binder.result_tensor(binder.result());
  const std::size_t count = drawn.size();
  if (is_float(drawn.format()) &&
      (static_cast<double>(count) - 1) * grid_of(drawn.format()).unit_roundoff() > 1) {
    throw Unsupported("the format cannot hold every index");
  }
  std::vector<bool> seen(count);
  const auto stray = find_element(drawn, [&](std::size_t, double draw) {
    if (!is_index(draw, count) || seen[static_cast<std::size_t>(draw)]) return true;
    seen[static_cast<std::size_t>(draw)] = true;
    return false;
  });
  if (stray) {
    binder.conclude(impossible_draw(binder.result(), *stray, element_at(drawn, *stray),
                                    "so this is no permutation"));
    return;
  }
  const Distribution indices =
      Distribution::integers(0, static_cast<std::int64_t>(count) - 1, Format::int64);
  std::vector<double> end(std::min(count, kMostTosses) / 2);
  Objection objection;
  for (const std::size_t first : {std::size_t{0}, count - end.size()}) {
    read_stretch(drawn, first, end);
    if (!objection) objection = test_shuffled(end, indices);
  }
  binder.conclude(verdict_on_draws(objection, 2 * end.size(), count / 2 * 2));
}

}  // namespace samebits::aten
