#include "trace/estimate/diagnosis.h"

#include <cmath>

#include "core/error.h"
#include "verdict/requested.h"

namespace samebits::estimation {
namespace {

// The worst element in another call's results; none if that cannot be run.
std::optional<std::pair<double, Standing>> rerun_at_worst(const Suspect& suspect,
                                                          const OperatorCall& other) {
  try {
    return suspect.comparison.at(suspect.worst, suspect.circumstances.rerun(other));
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

bool is_cured_by(const Suspect& suspect, const OperatorCall& other) {
  const auto found = rerun_at_worst(suspect, other);
  return found && found->second <= Standing::legal;
}

// Whether squares or exponentials of its values would overflow, and the element is right for inputs
// so small that they would not.
bool overflows_early(const Suspect& suspect) {
  const Element& element = *suspect.worst.element;
  const Grid grid = grid_of(*suspect.survey.coarsest);
  const bool is_finite = std::isfinite(element.got);
  const double size =
      std::max(contents_of(suspect.call).peak, is_finite ? 0 : std::abs(element.truth));
  const bool is_large = size * size * suspect.survey.terms >= grid.largest() ||
                        (!is_finite && std::exp(size) >= grid.largest());
  if (!is_large || !std::isfinite(element.truth)) return false;
  const OperatorCall smaller = scaled_by(suspect.call, std::ldexp(1, -(grid.max_exponent + 3) / 2));
  const auto got = rerun_at_worst(suspect, smaller);
  const auto truth = rerun_at_worst(suspect, in_float64(smaller, suspect.survey));
  if (!got || !truth || !std::isfinite(got->first)) return false;
  return !is_finite ||
         std::abs(got->first - truth->first) <= suspect.tolerance.legal * std::abs(truth->first);
}

// `precision`, if arithmetic explains the element.
std::optional<Judgement> shortfall_of(const Suspect& suspect, bool layout_matters) {
  const auto precision = [](const char* cause, const char* detail) {
    return Judgement{.verdict = Verdict::precision, .cause = cause, .detail = detail};
  };
  const Element& element = *suspect.worst.element;
  if (overflows_early(suspect)) {
    return precision("early-overflow", "it is right in float64, and for smaller inputs");
  }
  if (!std::isfinite(element.error)) return std::nullopt;
  // The most that n roundings can do, whatever their signs.
  const double share = element.error / suspect.worst.scale;
  const bool may_add_up = suspect.nature.accuracy > Accuracy::relative &&
                          share <= suspect.survey.terms * suspect.tolerance.stored;
  if (is_16_bit(*suspect.survey.coarsest)) {
    if (!may_add_up || !is_cured_by(suspect, in_float32(suspect.call))) return std::nullopt;
    return precision("narrow-accumulator",
                     "it errs as 16-bit intermediates do, and is right in float32");
  }
  const bool keeps_a_digit = !layout_matters && share < 0.1;
  if (!may_add_up && !keeps_a_digit) return std::nullopt;
  return precision("drift",
                   "more than half of the digits are lost, beyond what the inputs' own "
                   "rounding would cost");
}

bool is_on_cpu(const OperatorCall& call) {
  bool on_cpu = true;
  for_each_operand(call.arguments, [&](const Ref&, const Operand& operand) {
    on_cpu = on_cpu && operand.device == "cpu";
  });
  return on_cpu;
}

// An operator may use a matrix product, a convolution or atomic additions inside, and so inherit
// what is requested of those. A black box does not show whether it did.
std::string inherited_permission(const Suspect& suspect, const Judgement& judgement) {
  const Format format = *suspect.survey.coarsest;
  const Element& element = *suspect.worst.element;
  if (suspect.nature.accuracy <= Accuracy::relative || format == Format::float64) return "";
  const Description description = suspect.circumstances.description();
  const auto permission = [&](const Judgement& assumed, const char* operation) {
    const Tensor sample(format, {0});
    return requested_by(assumed, {operation, {{"a", sample}, {"x", sample}}}, description);
  };
  if (is_16_bit(format)) {
    const bool adds_atomically = is_among(suspect.call.op, "*backward* *index* *put* *scatter*");
    const bool multiplies = is_among(suspect.call.op, "*mm* *mv *linear* *dist* *attention*");
    if (is_on_cpu(suspect.call) || (!adds_atomically && !multiplies)) return "";
    return permission(judgement, adds_atomically ? "scatter_add" : "matmul");
  }
  for (const Grid& grid : {kTf32, kBfloat16}) {
    if (!(element.error <= 16 * grid.unit_roundoff() * suspect.worst.scale)) continue;
    const Judgement narrowed{
        .verdict = Verdict::precision, .cause = "tf32", .operand_bits = grid.precision};
    return permission(narrowed, is_among(suspect.call.op, "*conv*") ? "conv" : "matmul");
  }
  return "";
}

}  // namespace

Judgement diagnosis_of(const Suspect& suspect) {
  const bool layout_matters =
      !suspect.survey.contiguous && is_cured_by(suspect, on_contiguous_copies(suspect.call));
  const bool computed = suspect.nature.accuracy != Accuracy::exact;
  if (suspect.worst.discrete && computed && !layout_matters) {
    return {.verdict = Verdict::unproven,
            .detail = "an integer differs in float64, and rounding may have decided it"};
  }
  Judgement judgement{.verdict = Verdict::bug,
                      .detail =
                          "a rerun in float64 gives another result, and rounding does not "
                          "explain the difference"};
  if (computed && !suspect.worst.discrete) {
    judgement = shortfall_of(suspect, layout_matters).value_or(judgement);
    if (const std::string by = inherited_permission(suspect, judgement); !by.empty()) {
      return {.verdict = Verdict::unproven,
              .detail = "less precise arithmetic inside may explain the error: " + by};
    }
  }
  if (layout_matters) judgement.detail += "; contiguous copies give the right result";
  return judgement;
}

}  // namespace samebits::estimation
