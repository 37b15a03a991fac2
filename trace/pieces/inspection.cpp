#include "trace/pieces/inspection.h"

#include <algorithm>

#include "trace/pieces/parallel.h"
#include "trace/pieces/sampling.h"
#include "verdict/hearing.h"
#include "verdict/narrowing.h"
#include "verdict/requested.h"
#include "verdict/result.h"

namespace samebits {
namespace {

// Larger outputs are sampled, and so are a probe's from a smaller size on.
constexpr std::size_t kMostScreened = std::size_t{1} << 25;
constexpr std::size_t kMostScreenedOfProbe = std::size_t{1} << 20;
// No larger part is judged exactly without a suspicion.
constexpr std::size_t kLargestRecheck = std::size_t{1} << 17;
// Suspect pieces are judged exactly up to so many elements in all, which takes some seconds.
constexpr std::size_t kMostExactElements = std::size_t{1} << 25;
// Once the call has failed, only so many more are searched for a graver verdict.
constexpr int kMostAfterFailure = 3;

bool fails(const Judgement& judgement) {
  return judgement.verdict >= Verdict::precision && !judgement.requested();
}

// The output and index of a place among all outputs.
std::pair<std::string, std::size_t> element_at(const Piece& piece, std::size_t place) {
  if (piece.outputs.size() > 1) {
    for (const OutputSpec& output : rule_for(piece.call.operation).problem(piece.call)->outputs()) {
      if (place < element_count(output.shape)) return {output.name, place};
      place -= element_count(output.shape);
    }
  }
  return {piece.outputs.begin()->first, place};
}

class Inspector {
 public:
  Inspector(const Piece& whole, const InspectionOptions& options)
      : whole_(whole), options_(options), tiling_(whole, Tiling::Grain::cache) {}

  Inspection run() {
    const std::size_t most = is_probe() ? kMostScreenedOfProbe : kMostScreened;
    for (const std::size_t number : chosen_pieces(whole_, tiling_, most, options_.turn)) {
      parts_.push_back({.number = number});
    }
    screen_open_parts({.verdict = Verdict::rounding});
    for (const Part& part : parts_) {
      if (part.seen.worst.share > found_.worst.share) found_.worst = part.seen.worst;
    }
    settle_suspects();
    look_at_the_cleared();
    found_.judgement = root_of(std::move(judgements_));
    return found_;
  }

 private:
  struct Part {
    std::size_t number;
    std::size_t elements = 0;
    Screening seen{.suspect = true};
    bool settled = false;  // by its exact truth
  };

  [[nodiscard]] bool is_probe() const { return options_.role == Expectation::Role::probe; }

  [[nodiscard]] Description description() const {
    return options_.description ? options_.description() : Description();
  }

  // A form with less precision has already lost digits and range, so only its bound counts.
  [[nodiscard]] Screening screened_as(const Shortfall& form, const Piece& piece) const {
    const bool legal = form.verdict == Verdict::rounding;
    Screening seen = screened(piece.call, piece.outputs, form.arithmetic, legal && !is_probe());
    seen.unproven &= legal;
    return seen;
  }

  void screen_open_parts(const Shortfall& form) {
    for_each_in_parallel(parts_.size(), tiling_.piece_size(), [&](std::size_t i) {
      Part& part = parts_[i];
      if (!is_open(part)) return;
      const Piece piece = tiling_[part.number];
      part.elements = piece.output_size();
      part.seen = screened_as(form, piece);
    });
  }

  static bool is_open(const Part& part) { return part.seen.suspect && !part.settled; }

  [[nodiscard]] Element within_whole(Element element, const Piece& piece) const {
    const auto corner = piece.corners.find(element.output);
    if (corner == piece.corners.end()) return element;
    Shape at = coordinates_of(element.index, piece.outputs.at(element.output).shape());
    std::ranges::transform(at, corner->second, at.begin(), std::plus());
    element.index = index_of(at, whole_.outputs.at(element.output).shape());
    return element;
  }

  Judgement judge_exactly(const Piece& view) {
    const Piece piece = view.copied();
    Expectation expectation(piece.call, options_.role);
    const Traits traits = remembered([&](Trait trait) {
      const Presence measured = options_.measured ? options_.measured(trait) : Presence::unknown;
      // A probe's few values fit every narrow format, so its result says nothing by itself.
      if (measured != Presence::unknown || is_probe()) return measured;
      return traits_of_result(expectation, piece.outputs,
                              permitted_operands(piece.call, description()))(trait);
    });
    auto [judgement, errors] = is_probe() ? expectation.judge(piece.outputs, traits)
                                          : assess_result(expectation, piece.outputs, traits);
    if (judgement.verdict == Verdict::precision) {
      judgement.requested_by = requested_by(judgement, whole_.call, description());
    }
    if (judgement.worst) judgement.worst = within_whole(*judgement.worst, piece);
    found_.errors.include(errors);
    exact_elements_ += piece.size();
    return judgements_.emplace_back(std::move(judgement));
  }

  // The few elements around a part's worst one.
  [[nodiscard]] Piece neighbourhood_of(const Part& part) const {
    Piece piece = tiling_[part.number];
    if (part.seen.worst.share < 0) return piece;
    const Tiling fine(piece, Tiling::Grain::exact);
    if (fine.count() == 1) return piece;
    const auto [output, index] = element_at(piece, part.seen.worst.place);
    return fine[fine.holding(output, index)];
  }

  // What explains one piece usually explains the rest, which are then screened in its light.
  void screen_again_for(const Judgement& judgement, const Piece& piece) {
    if (judgement.cause.empty() || std::ranges::none_of(parts_, is_open)) return;
    const Format format = piece.outputs.begin()->second.format();
    for (const Shortfall& shortfall : shortfalls(piece.call, format, true)) {
      const std::optional<Grid>& operands = shortfall.arithmetic.operands;
      if (shortfall.cause != judgement.cause ||
          (operands && operands->precision != judgement.operand_bits) ||
          std::ranges::count(tried_, shortfall.arithmetic) > 0 ||
          screened_as(shortfall, piece).suspect) {
        continue;
      }
      tried_.push_back(shortfall.arithmetic);
      screen_open_parts(shortfall);
      return;
    }
  }

  void settle_suspects() {
    for (int after_failure = 0; after_failure <= kMostAfterFailure;) {
      Part& part = *std::ranges::max_element(parts_, {}, [](const Part& one) {
        return std::pair{is_open(one), one.seen.worst.share};
      });
      if (!is_open(part)) return;
      if (exact_elements_ > kMostExactElements) {
        judgements_.push_back({.verdict = Verdict::unproven,
                               .detail = "too much of this result needs exact arithmetic"});
        return;
      }
      const Piece near = neighbourhood_of(part);
      part.settled = near.output_size() == part.elements;
      const Judgement judgement = judge_exactly(near);
      if (judgement.verdict == Verdict::bug) return;
      screen_again_for(judgement, near);
      if (is_open(part) && !fails(judgement)) judge_exactly(tiling_[part.number]);
      part.settled |= part.seen.suspect;
      if (judgements_.back().verdict == Verdict::bug) return;
      if (std::ranges::any_of(judgements_, fails)) ++after_failure;
    }
  }

  [[nodiscard]] Judgement judgement_of_cleared(const Part& part) const {
    const Screening& seen = part.seen;
    Judgement judgement = judgement_of(seen.unproven ? Fit::blind
                                       : seen.exact  ? Fit::exact
                                                     : Fit::legal);
    if (seen.worst.share < 0) return judgement;
    const Piece piece = tiling_[part.number];
    const auto [output, index] = element_at(piece, seen.worst.place);
    const auto& [value, allowance] = seen.worst.expected;
    const Grid grid = grid_of(piece.outputs.at(output).format());
    const double reach = reach_towards(
        seen.worst.got, {.value = value, .rounded = grid.round(value)}, allowance.error, grid);
    judgement.worst = within_whole(
        {output, index, seen.worst.got, value, value, distance(seen.worst.got, value), reach},
        piece);
    return judgement;
  }

  // Float64 results have only a loose screen. Narrowed operands can hide inside an allowance.
  void recheck(Part& part) {
    const Screening& seen = part.seen;
    const bool hides = !is_probe() && may_hide_narrowing(whole_.call, std::sqrt(seen.error_squares),
                                                         std::sqrt(seen.value_squares));
    if (!judgements_.empty() || (!hides && !options_.rechecks && !has_float64_output())) return;
    const Piece near = neighbourhood_of(part);
    if (!hides && near.size() > kLargestRecheck) return;
    judge_exactly(near);
    part.settled = near.output_size() == part.elements;
  }

  [[nodiscard]] bool has_float64_output() const {
    return std::ranges::any_of(whole_.outputs, [](const auto& output) {
      return output.second.format() == Format::float64;
    });
  }

  Part* gravest_cleared() {
    const auto is_cleared = [](const Part& one) { return !one.seen.suspect && !one.settled; };
    Part& part = *std::ranges::max_element(parts_, {}, [&](const Part& one) {
      return std::tuple{is_cleared(one), one.seen.unproven, !one.seen.exact, one.seen.worst.share};
    });
    return is_cleared(part) ? &part : nullptr;
  }

  void look_at_the_cleared() {
    if (Part* part = gravest_cleared()) recheck(*part);
    if (const Part* part = gravest_cleared()) judgements_.push_back(judgement_of_cleared(*part));
    const bool wide = has_float64_output();
    bool blind = false;
    bool telling = false;
    for (const Part& part : parts_) {
      const Screening& seen = part.seen;
      found_.judged += part.elements;
      blind |= seen.blind;
      telling |= seen.telling;
      if (part.settled) continue;
      // Beside a narrower format's errors, those of float64 are nothing.
      found_.errors.include(
          {wide ? 0 : seen.error, wide ? 0 : seen.error_ulps, seen.error, seen.error_ulps});
    }
    found_.can_fail = telling && !blind;
  }

  const Piece& whole_;
  const InspectionOptions& options_;
  Tiling tiling_;
  std::vector<Part> parts_;
  std::vector<Judgement> judgements_;
  std::vector<Arithmetic> tried_;
  std::size_t exact_elements_ = 0;
  Inspection found_;
};

}  // namespace

Inspection inspect(const Piece& whole, const InspectionOptions& options) {
  return Inspector(whole, options).run();
}

Judgement root_of(std::vector<Judgement> judgements) {
  if (judgements.empty()) return {};
  // What a switch permits must not account for what it does not.
  if (std::ranges::any_of(judgements, fails)) std::erase_if(judgements, std::not_fn(fails));
  keep_root_causes(judgements);
  return std::ranges::max(judgements, {}, [](const Judgement& judgement) {
    return std::pair{judgement.gravity(), !judgement.cause.empty()};
  });
}

}  // namespace samebits
