#include "verdict/expectation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/hash.h"
#include "reference/probes/slots.h"
#include "verdict/directed.h"
#include "verdict/element.h"

namespace samebits {

// One element of a result.
struct Expectation::Item {
  const OutputSpec* output;
  std::size_t index;  // within that output
  std::size_t place;  // among all outputs
  double got;
};

struct Expectation::Survey {
  Fit fit = Fit::exact;  // the gravest
  std::optional<Element> worst;
  std::size_t worst_place = 0;
  double worst_share = -1;
  Errors errors;
  std::vector<Item> outside;

  // The worst element has the gravest fit, then the largest share of its allowance used.
  void rank(const Item& item, Fit own, const Truth& truth, const Allowance& allowance) {
    const bool excused = own <= Fit::blind && !std::isfinite(item.got - truth.value);
    const double error = excused ? 0 : distance(item.got, truth.value, truth.tail);
    if (error == 0 && own == fit && worst) return;
    const double reach =
        reach_towards(item.got, truth, own == Fit::drift ? allowance.drift : allowance.error,
                      grid_of(item.output->format));
    const double share = error == 0 ? 0 : error / reach;
    // Where nothing is allowed, every share is infinite.
    const bool worse = share > worst_share || (share == worst_share && error > worst->error);
    if (own == fit && worst && !worse) return;
    fit = own;
    worst_share = share;
    worst =
        Element{item.output->name, item.index, item.got, truth.value, truth.float64, error, reach};
    worst_place = item.place;
  }
};

namespace {

void add_errors(Errors& errors, double got, const Truth& truth, Fit fit, const Grid& grid) {
  // A legal infinity or NaN has no distance from the truth.
  if (fit <= Fit::blind && !(std::isfinite(got) && std::isfinite(truth.value))) return;
  const double ulp = grid.ulp(truth.value);
  const double from_truth = distance(got, truth.value, truth.tail);
  const double from_float64 = distance(got, truth.float64);
  errors.include({from_truth, from_truth / ulp, from_float64, from_float64 / ulp});
}

}  // namespace

Judgement judgement_of(Fit fit) {
  switch (fit) {
    case Fit::exact:
      return {.verdict = Verdict::exact};
    case Fit::legal:
      return {.verdict = Verdict::rounding};
    case Fit::blind:
      return {.verdict = Verdict::unproven,
              .detail = "rounding alone could move this result across its whole range"};
    case Fit::drift:
      return {.verdict = Verdict::precision,
              .cause = "drift",
              .detail = "rounding can explain it, but more than half of the digits are lost"};
    case Fit::overflow:
      return {.verdict = Verdict::precision,
              .cause = "early-overflow",
              .detail = "an intermediate value can overflow where the result does not"};
    case Fit::outside:
      break;
  }
  return {.verdict = Verdict::bug, .detail = "no legal evaluation gives this result"};
}

Expectation::Expectation(Call call, Role role) : call_(std::move(call)), role_(role) {
  const std::unique_ptr<Problem> problem = rule_for(call_.operation).problem(call_);
  outputs_ = problem->outputs();
  truths_ = problem->truths();
  has_float64_ = role == Role::call;
  if (has_float64_) problem->add_float64(truths_);
  allowances_ = problem->allowances({}, truths_);
}

bool Expectation::can_fail() const {
  const auto near_zero = [](const Truth& truth, const Allowance& allowance) {
    return truth.rounded == 0 || std::abs(truth.value) <= 2 * allowance.error;
  };
  return std::ranges::none_of(allowances_, &Allowance::blind) &&
         !std::ranges::equal(truths_, allowances_, near_zero);
}

bool Expectation::admits(const Tensors& outputs, const Arithmetic& arithmetic) const {
  if (!wrong_form(outputs).empty()) return false;
  if (arithmetic == Arithmetic()) return survey(outputs, allowances_).outside.empty();
  const std::vector<Allowance> wider =
      rule_for(call_.operation).problem(call_)->allowances(arithmetic, truths_);
  return survey(outputs, wider).outside.empty();
}

Assessment Expectation::judge(const Tensors& outputs, const Traits& traits) {
  if (std::string detail = wrong_form(outputs); !detail.empty()) {
    return {.judgement = {.operation = call_.operation,
                          .verdict = Verdict::bug,
                          .detail = std::move(detail)}};
  }
  const std::uint64_t hash = Hash().add(outputs).value();
  if (const auto known = judged_.find(hash); known != judged_.end()) return known->second;
  const Survey found = survey(outputs, allowances_);
  Judgement judgement =
      found.outside.empty() ? judgement_of(found.fit) : explain(outputs, found, traits);
  if (found.fit != Fit::exact) {
    judgement = directed_throughout(outputs_, truths_, outputs).value_or(judgement);
  }
  judgement.operation = call_.operation;
  if (!judgement.worst) judgement.worst = found.worst;
  if (!has_float64_ && judgement.verdict >= Verdict::precision) {
    rule_for(call_.operation).problem(call_)->add_float64(truths_);
    has_float64_ = true;
    judgement.worst->float64 = truths_[found.worst_place].float64;
  }
  const Assessment assessment{std::move(judgement), found.errors};
  if (found.outside.empty()) judged_.emplace(hash, assessment);
  return assessment;
}

std::string Expectation::wrong_form(const Tensors& outputs) const {
  for (const OutputSpec& spec : outputs_) {
    const auto found = outputs.find(spec.name);
    if (found == outputs.end()) return fmt::format("the output '{}' is missing", spec.name);
    const Tensor& got = found->second;
    if (got.format() != spec.format || got.shape() != spec.shape) {
      return fmt::format("'{}' is {} of shape {}, and should be {} of shape {}", spec.name,
                         name_of(got.format()), shape_text(got.shape()), name_of(spec.format),
                         shape_text(spec.shape));
    }
  }
  return {};
}

Expectation::Survey Expectation::survey(const Tensors& outputs,
                                        std::span<const Allowance> allowances) const {
  Survey found;
  std::size_t place = 0;
  for (const OutputSpec& spec : outputs_) {
    const Grid grid = grid_of(spec.format);
    const std::vector<double> values = tensor_named(outputs, spec.name).values();
    for (std::size_t index = 0; index < values.size(); ++index, ++place) {
      const double got = values[index];
      const Truth& truth = truths_[place];
      const Allowance& allowance = allowances[place];
      Fit fit = fit_of(got, truth, allowance, grid);
      if (fit == Fit::drift && role_ == Role::probe)
        fit = allowance.blind ? Fit::blind : Fit::legal;
      if (role_ == Role::call) add_errors(found.errors, got, truth, fit, grid);
      const Item item{&spec, index, place, got};
      if (fit == Fit::outside) found.outside.push_back(item);
      if (fit >= found.fit) found.rank(item, fit, truth, allowance);
    }
  }
  return found;
}

Fit Expectation::gravest_fit(const Survey& found, const Shortfall& shortfall,
                             std::span<const Allowance> wider) const {
  Fit gravest = Fit::exact;
  for (const Item& item : found.outside) {
    gravest = std::max(gravest, fit_of(item.got, truths_[item.place], wider[item.place],
                                       grid_of(item.output->format), shortfall.arithmetic.flushes,
                                       shortfall.last_rounding));
    if (gravest == Fit::outside) break;
  }
  return gravest;
}

Judgement Expectation::explain(const Tensors& outputs, const Survey& found,
                               const Traits& traits) const {
  const std::unique_ptr<Problem> problem = rule_for(call_.operation).problem(call_);
  const bool meets_subnormals =
      has_subnormal_input(call_) || std::ranges::any_of(found.outside, [&](const Item& item) {
        return item.got == 0 &&
               grid_of(item.output->format).is_subnormal(truths_[item.place].value);
      });
  std::vector<Allowance> wider;
  std::optional<Arithmetic> widened_for;
  for (const Shortfall& shortfall : shortfalls(call_, outputs_.front().format, meets_subnormals)) {
    if (!shortfall.is_open_to(traits)) continue;
    if (widened_for != shortfall.arithmetic) {
      wider = problem->allowances(shortfall.arithmetic, truths_);
      widened_for = shortfall.arithmetic;
    }
    const Fit gravest = gravest_fit(found, shortfall, wider);
    if (gravest == Fit::outside) continue;
    if (shortfall.verdict == Verdict::rounding) {
      // A legal form is held to its own allowance and drift limit throughout.
      const Survey again = survey(outputs, wider);
      Judgement judgement = judgement_of(again.fit);
      judgement.worst = again.worst;
      if (again.fit != Fit::legal) return judgement;
      judgement.cause = shortfall.cause;
      judgement.detail = fmt::format("within the allowance of {}", shortfall.description);
      return judgement;
    }
    return {.verdict = Verdict::precision,
            .cause = gravest == Fit::overflow ? "early-overflow" : shortfall.cause,
            .detail = fmt::format("no legal evaluation gives this result, but one with {} can",
                                  shortfall.description),
            .operand_bits = shortfall.arithmetic.operands.value_or(kFloat64).precision};
  }
  return judgement_of(Fit::outside);
}

}  // namespace samebits
