#include "trace/pieces/probing.h"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <numeric>
#include <set>

#include "core/error.h"
#include "trace/aten/pointwise/rows.h"
#include "verdict/hearing.h"

namespace samebits {
namespace {

// The allowance of n terms is n u times their magnitudes, or n^2 u mean terms: a quarter of one at
// this length in float32. The last rounding of a 16-bit result hides one of far fewer.
constexpr std::size_t kLongSum = 2048;
constexpr std::size_t kLong16BitSum = 256;
// In elements of arguments and results, summed over a call's probes. A blind bound gets one probe
// up to a greater size, since it proves nothing without.
constexpr std::size_t kProbeBudget = std::size_t{1} << 23;
constexpr std::size_t kLargestVouched = std::size_t{1} << 25;
// Experiments are judged whole, and exactly.
constexpr std::size_t kLargestExperiment = std::size_t{1} << 18;

// Ends a rule's probes before it makes the next.
struct EnoughProbes : std::exception {};

std::size_t terms_in(const Call& call) {
  std::size_t terms = 1;
  for (const Axis& axis : rule_for(call.operation).axes(call)) {
    if (axis.summed) terms *= axis.extent(call);
  }
  return terms;
}

bool is_long(const aten::Check& check, std::size_t terms) {
  return std::ranges::any_of(check.outputs, [&](const auto& output) {
    const Format format = output.second.format();
    return format != Format::float64 && terms >= (is_16_bit(format) ? kLong16BitSum : kLongSum);
  });
}

// The allowance, n u S, has all n roundings lean one way. Independent ones, each even within u S,
// add up to a deviation of at most u S sqrt(n / 3). Twice u S sqrt(n) is 3.5 of those (Higham and
// Mary, A new approach to probabilistic rounding error analysis, 2019).
bool errs_implausibly(const Screening::Worst& worst, std::size_t terms) {
  return worst.excess > 2 * worst.expected.allowance.error / std::sqrt(static_cast<double>(terms));
}

// Whether a probe could still change the judgement.
bool is_open(const Judgement& judgement) {
  return judgement.verdict < Verdict::precision || judgement.requested() ||
         judgement.cause == "drift";
}

bool is_expanded(const Tensor& tensor) {
  return tensor.size() * size_of(tensor.format()) > tensor.storage().size();
}

}  // namespace

Prober::Prober(const aten::Bind& bind, const aten::Binder& binder,
               const Circumstances& circumstances)
    : bind_(bind), binder_(binder), circumstances_(circumstances) {
  const auto count = [&](const Ref&, const Operand& operand) {
    elements_ += operand.tensor.size();
  };
  for_each_operand(binder.call().arguments, count);
  for_each_operand(binder.results(), count);
}

Prober::Answer Prober::put(std::size_t check, const Call& values) const {
  const aten::Check& own = binder_.checks[check];
  if (values.attributes != own.call.attributes) throw Unsupported("it changes an attribute");
  Answer answer{.call = binder_.call()};
  std::set<Ref> copied;
  for (const auto& [name, input] : values.inputs) {
    if (!own.call.has_input(name)) throw Unsupported("it adds an input");
    if (input.data() == own.call.input(name).data()) continue;
    const auto source = own.sources.find(name);
    if (source == own.sources.end()) throw Unsupported("it changes what is no argument");
    const aten::Route& route = source->second;
    Tensor& argument = find_value(answer.call.arguments, route.ref)->as<Operand>()->tensor;
    if (copied.insert(route.ref).second) argument = argument.clone();
    route.viewed(argument).assign(input.values());
  }
  answer.results = circumstances_.rerun(answer.call);
  aten::Binder again(answer.call, answer.results);
  bind_(again);
  if (again.checks.size() != binder_.checks.size() ||
      again.checks[check].call.operation != own.call.operation) {
    throw Unsupported("other rules apply to it");
  }
  answer.piece = {again.checks[check].call, again.checks[check].outputs};
  answer.targets = again.checks[check].targets;
  return answer;
}

Kernel Prober::kernel_of(std::size_t check) const {
  return [this, check](const Call& values) { return put(check, values).piece.outputs; };
}

Traits Prober::traits_of(std::size_t check) const {
  if (!circumstances_.rerun || binder_.call().op.random || elements_ > kLargestExperiment)
    return {};
  return remembered([this, check](Trait trait) {
    // An experiment cannot place its terms in an expanded argument.
    bool expanded = false;
    for_each_operand(binder_.call().arguments, [&](const Ref&, const Operand& operand) {
      expanded |= is_expanded(operand.tensor);
    });
    try {
      return expanded ? Presence::unknown
                      : measured_traits(binder_.checks[check].call, kernel_of(check))(trait);
    } catch (const Unsupported&) {
      return Presence::unknown;
    }
  });
}

bool Prober::affords_probe(bool blind) const {
  return spent_ + elements_ <= (blind && spent_ == 0 ? kLargestVouched : kProbeBudget);
}

std::optional<OperatorCall> Prober::probe(std::size_t check, Inspection& own,
                                          InspectionOptions options) {
  const Call& call = binder_.checks[check].call;
  const Rule& rule = rule_for(call.operation);
  Judgement& judgement = own.judgement;
  const bool blind = judgement.verdict == Verdict::unproven;
  if (!is_open(judgement) || !affords_probe(blind) || !circumstances_.rerun ||
      rule.probes == nullptr || binder_.call().op.random || own.judged == 0) {
    return std::nullopt;
  }
  const std::size_t terms = terms_in(call);
  const bool loose =
      own.worst.expected.allowance.error > 0 && is_long(binder_.checks[check], terms);
  if (!blind && !loose) return std::nullopt;

  options.role = Expectation::Role::probe;
  options.rechecks = false;
  const bool hit = judgement.cause == "drift" || errs_implausibly(own.worst, terms);
  bool vouched = false;
  std::string aside;
  std::optional<OperatorCall> witness;
  const auto hear = [&](const Probe& probe) {
    Answer answer = put(check, probe.call);
    Inspection heard = inspect(answer.piece, options);
    Judgement& theirs = heard.judgement;
    vouched |= theirs.verdict <= Verdict::rounding && heard.can_fail;
    if (theirs.verdict < Verdict::precision) return;
    if (theirs.verdict == Verdict::precision && !hit) {
      aside = fmt::format("a probe ({}) shows {}, but this result is as near as a sound one",
                          probe.name, theirs.cause);
      return;
    }
    theirs.detail = fmt::format("on a probe ({}): {}", probe.name, theirs.detail);
    lead_to_result(theirs, answer.targets, answer.results);
    if (root_of({judgement, theirs}).detail != theirs.detail) return;
    judgement = std::move(theirs);
    witness = std::move(answer.call);
  };
  try {
    rule.probes(call, Effort::brief, [&](const Probe& probe) {
      if (probe.one_rounding) return;
      spent_ += elements_;
      try {
        hear(probe);
      } catch (const Unsupported&) {
        spent_ -= elements_ / 2;  // it was made, but not run; the others still count
      }
      if (!affords_probe(blind) || judgement.verdict == Verdict::bug) throw EnoughProbes{};
    });
  } catch (const EnoughProbes&) {
    if (judgement.verdict == Verdict::bug) return witness;
  }
  if (vouched) vouch_for(judgement);
  if (!aside.empty() && judgement.verdict <= Verdict::unproven) judgement.detail = aside;
  return witness;
}

void lead_to_result(Judgement& judgement, const std::map<std::string, aten::Route>& targets,
                    const Results& results) {
  if (!judgement.worst) return;
  Element& worst = *judgement.worst;
  const auto target = targets.find(worst.output);
  if (target == targets.end()) return;
  const aten::Route& route = target->second;
  worst.output = route.ref.text();
  if (!route.view) return;
  const Tensor& result = find_value(results, route.ref)->as<Operand>()->tensor;
  const Tensor view = route.view(result);
  if (view.storage().data() != result.storage().data()) return;
  const Shape at = coordinates_of(worst.index, view.shape());
  const std::int64_t offset =
      std::inner_product(at.begin(), at.end(), view.strides().begin(), std::int64_t{0});
  worst.index =
      aten::pointwise::logical_index(result, view.data() + (offset * size_of(view.format())));
}

}  // namespace samebits
