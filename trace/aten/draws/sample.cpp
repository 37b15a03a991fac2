#include "trace/aten/draws/sample.h"

#include <fmt/format.h>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/stretch.h"

namespace samebits::aten {
namespace {

constexpr std::size_t kStretches = 16;
// With fewer draws, a chance must be off by more than 0.15 to show.
constexpr std::size_t kFewDraws = 1000;

// The parts of a complex draw are two draws.
const Tensor& drawn_tensor(const Binder& binder, const Ref& result) {
  const Value* value = find_value(binder.results(), result);
  const Operand* operand = value == nullptr ? nullptr : value->as<Operand>();
  if (operand == nullptr) throw Unsupported("a result is missing");
  const Tensor& tensor = operand->tensor;
  if (tensor.size() * size_of(tensor.format()) > tensor.storage().size()) {
    throw Unsupported("elements of the result share their memory");
  }
  return tensor;
}

}  // namespace

DrawSample::DrawSample(Binder& binder, Ref result, std::size_t most)
    : binder_(binder),
      result_(std::move(result)),
      tensor_(drawn_tensor(binder, result_)),
      stretch_(tensor_.size() <= most ? tensor_.size() : most / kStretches),
      starts_{0} {
  if (stretch_ < tensor_.size()) {
    for (std::size_t i = 1; i + 1 < kStretches; ++i) {
      starts_.push_back(i * tensor_.size() / kStretches);
    }
    starts_.push_back(tensor_.size() - stretch_);
  }
  draws_ = beside(tensor_);
}

std::vector<double> DrawSample::beside(const Tensor& parameter) const {
  const Tensor spread = broadcast(parameter, tensor_.shape());
  std::vector<double> values(starts_.size() * stretch_);
  for (std::size_t i = 0; i < starts_.size(); ++i) {
    read_stretch(spread, starts_[i], std::span(values).subspan(i * stretch_, stretch_));
  }
  return values;
}

std::size_t DrawSample::index_of(std::size_t draw) const {
  return starts_[draw / stretch_] + (draw % stretch_);
}

void DrawSample::judge(const Distribution& distribution) const {
  const auto stray =
      std::ranges::find_if(draws_, [&](double draw) { return !distribution.can_give(draw); });
  if (stray == draws_.end()) {
    judge(distribution, draws_, "");
  } else {
    reject(static_cast<std::size_t>(stray - draws_.begin()), "outside the distribution's range");
  }
}

void DrawSample::judge(const Distribution& distribution, std::span<const double> values,
                       std::string_view made) const {
  const std::size_t row_length = tensor_.rank() == 0 ? 1 : tensor_.extent(tensor_.rank() - 1);
  Objection objection = test_draws(distribution, values, row_length);
  if (objection && !made.empty()) objection = fmt::format("{}, {}", made, *objection);
  binder_.conclude(verdict_on_draws(objection, values.size(), tensor_.size()));
}

void DrawSample::reject(std::size_t draw, std::string_view why) const {
  binder_.conclude(impossible_draw(result_, index_of(draw), draws_[draw], why));
}

Objection test_draws(const Distribution& distribution, std::span<const double> draws,
                     std::size_t row_length) {
  if (Objection found = distribution.test(draws, kRareInAnAudit)) return found;
  const Coins coins = distribution.coins(draws);
  if (Objection found = test_rate("draws are on the low side", coins, kRareInAnAudit)) return found;
  if (Objection found = test_neighbours(coins, row_length, kRareInAnAudit)) return found;
  // Two threads that share a stream make two equal halves.
  return test_distance(coins, std::max<std::size_t>((draws.size() + 1) / 2, 1), kRareInAnAudit);
}

Judgement verdict_on_draws(const Objection& objection, std::size_t tested, std::size_t count) {
  Judgement judgement{.verdict = Verdict::rounding, .evidence = Evidence::estimate};
  if (objection) {
    judgement.verdict = Verdict::bug;
    judgement.detail = *objection;
  } else if (tested < kFewDraws) {
    judgement.detail = fmt::format(
        "the draws are in range; statistical tests of just {} can show only a gross fault", tested);
  } else {
    const std::string which =
        tested < count ? fmt::format("{} of these {}", tested, count) : "these";
    judgement.detail =
        fmt::format("draws have no true value; {} pass the statistical tests", which);
  }
  return judgement;
}

Judgement impossible_draw(const Ref& result, std::size_t index, double draw, std::string_view why) {
  return {.verdict = Verdict::bug,
          .evidence = Evidence::estimate,
          .detail = fmt::format("element {} of {} is {}, {}", index,
                                result.name == "0" ? "the result" : result.text(), draw, why)};
}

}  // namespace samebits::aten
