#include "trace/estimate/estimate.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"
#include "trace/estimate/comparison.h"
#include "trace/estimate/diagnosis.h"
#include "trace/estimate/positions.h"
#include "trace/estimate/recurrent.h"

namespace samebits {
namespace estimation {
namespace {

// Of a call's arguments and results together. A black box cannot be judged piece by piece.
constexpr std::uint64_t kMostElements = std::uint64_t{1} << 26;

// D is the largest of several draws, of which all but three are random. Seven of those fall below a
// quarter of their standard deviation once in 86,000 elements, and 22 below half of it once in
// 10^9. Only a 16-bit call has its two limits so close that a finding needs the second.
constexpr int kTrials = 10;
constexpr int kTrialsBeforeFinding = 25;

// Random signs find the root of a sum of squares. Moving all inputs one way finds the sum of
// magnitudes, and a jump on either side.
Nudge::Direction direction_of(int trial) {
  constexpr std::array kOneWay{Nudge::Direction::up, Nudge::Direction::down,
                               Nudge::Direction::outward};
  return trial >= 2 && trial < 5 ? kOneWay.at(trial - 2) : Nudge::Direction::random;
}

Examination unproven(const std::string& reason) {
  return {.judgement = {.verdict = Verdict::unproven, .detail = "it has no rule, and " + reason},
          .basis = Basis::none};
}

Examination examination_of(Judgement judgement, const Comparison& comparison, const Worst& worst) {
  judgement.worst = worst.element;
  return {.judgement = std::move(judgement),
          .errors = comparison.errors(),
          .basis = Basis::estimate,
          .judged_elements = comparison.elements()};
}

class Estimator {
 public:
  Estimator(const OperatorCall& call, const Results& results, const Survey& survey,
            const Circumstances& circumstances)
      : call_(call),
        results_(results),
        circumstances_(circumstances),
        survey_(survey),
        nature_(nature_of(call)),
        tolerance_(survey, nature_) {}

  Examination of_floats();
  Examination in_another_layout();

 private:
  using Use = bool (Comparison::*)(const Results&);

  [[nodiscard]] Comparison compared_in_float64(const OperatorCall& wide) const;
  [[nodiscard]] bool consult(const OperatorCall& other, Comparison& comparison, Use use) const;
  [[nodiscard]] Nudge nudge_for(int trial) const;
  void round_scalars(const OperatorCall& wide, Comparison& comparison) const;
  Worst measure_sensitivity(const OperatorCall& wide, Comparison& comparison, Worst worst);
  [[nodiscard]] Judgement judgement_of(const Comparison& comparison, const Worst& worst) const;

  const OperatorCall& call_;
  const Results& results_;
  const Circumstances& circumstances_;
  Survey survey_;
  Nature nature_;
  Tolerance tolerance_;
  Random random_{"nudges"};
};

Comparison Estimator::compared_in_float64(const OperatorCall& wide) const {
  const Results truth = circumstances_.rerun(wide);
  for_each_operand(truth, [](const Ref&, const Operand& operand) {
    const Format format = operand.tensor.format();
    if (is_float(format) && format != Format::float64) {
      throw Unsupported("its result stays " + std::string(name_of(format)));
    }
  });
  return {call_, results_, truth, nature_, tolerance_};
}

// False if the operator refuses the other call, or answers in another shape.
bool Estimator::consult(const OperatorCall& other, Comparison& comparison, Use use) const {
  try {
    return (comparison.*use)(circumstances_.rerun(other));
  } catch (const Unsupported&) {
    return false;
  }
}

// Only the working format's errors may all add up, so the size of a one-way nudge puts the gross
// limit at half of that format's digits.
Nudge Estimator::nudge_for(int trial) const {
  const double narrow = nature_.stays_wide ? tolerance_.working : tolerance_.stored;
  Nudge nudge{
      .size = nature_.resamples ? tolerance_.stored : narrow,
      .coordinates = narrow,
      .unit = nature_.accuracy == Accuracy::normwise ? Nudge::Unit::largest : Nudge::Unit::own,
      .direction = direction_of(trial)};
  if (nudge.direction != Nudge::Direction::random) {
    nudge.size = tolerance_.stored * std::sqrt(tolerance_.working) / tolerance_.gross;
  }
  return nudge;
}

// A kernel may round its scalars to the call's format, or to the one it works in.
void Estimator::round_scalars(const OperatorCall& wide, Comparison& comparison) const {
  const bool exact = nature_.accuracy == Accuracy::exact;
  std::vector<Format> formats{*survey_.coarsest};
  if (is_16_bit(formats.front())) formats.insert(formats.begin(), Format::float32);
  if (nature_.resamples) formats.resize(1);
  for (const Format format : formats) {
    if (const auto other = with_scalars_in(wide, format, exact)) {
      std::ignore = consult(*other, comparison, exact ? &Comparison::accept : &Comparison::widen);
    }
  }
}

Worst Estimator::measure_sensitivity(const OperatorCall& wide, Comparison& comparison,
                                     Worst worst) {
  const auto goes_on = [&](int trial) {
    if (worst.standing <= Standing::legal) return false;
    const bool is_close = worst.standing == Standing::wrong && is_16_bit(*survey_.coarsest);
    return trial < (is_close ? kTrialsBeforeFinding : kTrials);
  };
  int answers = 0;
  for (int trial = 0; goes_on(trial); ++trial) {
    if (consult(nudged(wide, nudge_for(trial), random_), comparison, &Comparison::widen)) ++answers;
    worst = comparison.worst();
  }
  if (worst.standing != Standing::wrong) return worst;
  if (answers < kTrials / 2) throw Unsupported("it refuses inputs that are a rounding away");
  if (nature_.accuracy != Accuracy::absolute && !nature_.resamples) return worst;
  for (int trial = 0; trial < kTrials; ++trial) {
    // A coordinate passes four roundings, at up to twice the size of a grid's value.
    const Nudge absolute{.size = 4 * tolerance_.working,
                         .coordinates = 8 * nudge_for(trial).coordinates,
                         .unit = Nudge::Unit::at_least_one,
                         .direction = direction_of(trial)};
    std::ignore = consult(nudged(wide, absolute, random_), comparison, &Comparison::excuse);
  }
  return comparison.worst();
}

Judgement Estimator::judgement_of(const Comparison& comparison, const Worst& worst) const {
  switch (worst.standing) {
    case Standing::exact:
      // A float64 call has met only its equal.
      return {.verdict = survey_.coarsest == Format::float64 && nature_.accuracy != Accuracy::exact
                             ? Verdict::rounding
                             : Verdict::exact};
    case Standing::legal:
      return {.verdict = Verdict::rounding};
    case Standing::unsettled:
      return {.verdict = Verdict::unproven,
              .detail = "a rerun in float64 gives another result, which may be as legal"};
    case Standing::wrong:
      break;
  }
  if (nature_.accuracy == Accuracy::normwise && comparison.chose_otherwise()) {
    return {.verdict = Verdict::unproven,
            .detail = "a rerun in float64 finds other pivots, or another rank"};
  }
  return diagnosis_of({call_, circumstances_, survey_, nature_, tolerance_, comparison, worst});
}

Examination Estimator::of_floats() {
  if (survey_.coarsest == Format::float64 && survey_.contiguous) {
    if (nature_.accuracy == Accuracy::exact && survey_.reads_tensors) return in_another_layout();
    return unproven("there is no wider format or plainer layout to compare it with");
  }
  const OperatorCall wide = in_float64(call_, survey_);
  Comparison comparison = compared_in_float64(wide);
  Worst worst = comparison.worst();
  if (worst.standing > Standing::legal) {
    round_scalars(wide, comparison);
    worst = comparison.worst();
  }
  if (nature_.accuracy != Accuracy::exact) worst = measure_sensitivity(wide, comparison, worst);
  return examination_of(judgement_of(comparison, worst), comparison, worst);
}

// For what has no rounding. The witness is another layout, or float64 for a factory. Only a
// contiguous one is trusted over the call. Private operators may assume that layout unchecked, so
// they are given no other.
Examination Estimator::in_another_layout() {
  if (survey_.contiguous && call_.op.name.starts_with("aten::_") && !is_among(call_.op, "__*")) {
    return unproven("there is no wider format or other layout to compare it with");
  }
  OperatorCall other = survey_.contiguous ? on_spaced_copies(call_) : on_contiguous_copies(call_);
  if (!survey_.reads_tensors) other = in_float64(call_, survey_);
  const Comparison comparison(call_, results_, circumstances_.rerun(other), nature_, tolerance_);
  const Worst worst = comparison.worst();
  Judgement judgement;
  if (worst.standing > Standing::legal) {
    const bool trusted = worst.standing == Standing::wrong && !survey_.contiguous &&
                         survey_.reads_tensors && !nature_.resamples;
    judgement = {.verdict = trusted ? Verdict::bug : Verdict::unproven,
                 .detail = trusted ? "contiguous copies give another result"
                                   : "a rerun in another layout or format gives another result"};
  }
  return examination_of(judgement, comparison, worst);
}

Examination by_witnesses(const OperatorCall& call, const Results& results,
                         Circumstances circumstances) {
  if (Rerun witness = lstm_witness(call, results, circumstances.rerun)) {
    circumstances.rerun = std::move(witness);
  } else if (const auto reason = obstacle_to_rerun(call)) {
    return unproven(*reason);
  }
  const Survey survey = survey_of(call, results);
  if (survey.elements > kMostElements) return unproven("its tensors have over 2^26 elements");
  if (survey.coarsest && is_8_bit_float(*survey.coarsest)) return unproven("it has 8-bit floats");
  if (auto element = misplaced_value(call, results)) {
    return {.judgement = {.verdict = Verdict::bug,
                          .detail = "a returned index does not point at its returned value",
                          .worst = std::move(element)},
            .basis = Basis::estimate};
  }
  try {
    Estimator estimator(call, results, survey, circumstances);
    return survey.coarsest ? estimator.of_floats() : estimator.in_another_layout();
  } catch (const Unsupported& error) {
    const std::string_view message = error.what();
    return unproven("cannot be rerun: " + std::string(message.substr(0, message.find('\n'))));
  }
}

}  // namespace
}  // namespace estimation

Examination estimate(const OperatorCall& call, const Results& results,
                     const Circumstances& circumstances) {
  Examination found = estimation::by_witnesses(call, results, circumstances);
  found.judgement.evidence = Evidence::estimate;
  // A workspace is left out of both counts, so that an estimate never reads as a sample.
  found.elements = found.judged_elements;
  if (found.elements > 0) return found;
  for_each_operand(results, [&](const Ref&, const Operand& operand) {
    found.elements += operand.tensor.size();
  });
  if (found.basis == Basis::estimate) found.judged_elements = found.elements;
  return found;
}

}  // namespace samebits
