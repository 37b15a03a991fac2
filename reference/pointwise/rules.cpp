// Makes a formula of each Definition.
#include "reference/pointwise/rules.h"

#include "reference/formula.h"
#include "reference/pointwise/definition.h"
#include "reference/probes/elementwise.h"
#include "reference/screen.h"

namespace samebits::pointwise {
namespace {

const Definitions& all_definitions() {
  static const Definitions definitions = [] {
    Definitions all;
    define_arithmetic(all);
    define_activations(all);
    return all;
  }();
  return definitions;
}

Steps steps_of(const Roundoff& roundoff) {
  return {{roundoff.working(1), roundoff.eta(), roundoff.working_grid().largest()},
          {roundoff.stored(1), roundoff.stored_eta(), roundoff.storage_grid().largest()},
          roundoff.working_grid()};
}

// A scalar or a tensor of another format may be rounded to the working format, to the result's, or
// to one after the other. That counts as a whole rounding, as any other does, unless it is exact.
Tracked converted(double x, const Roundoff& roundoff, const Steps& steps) {
  Tracked operand(x, 0, &steps, false, false);
  if (!std::isfinite(x)) return operand;
  const double working = roundoff.working_grid().round(x);
  for (const double held :
       {working, roundoff.storage_grid().round(x), roundoff.storage_grid().round(working)}) {
    const double error = roundoff.flushed_part(held) > 0 ? std::abs(x) : std::abs(held - x);
    if (std::isfinite(held)) operand.error = std::max(operand.error, error);
    operand.overflows |= !std::isfinite(held);
  }
  if (operand.error > 0) operand.error = std::max(operand.error, roundoff.stored(1) * std::abs(x));
  return operand;
}

bool holds_all_of(Format wide, Format format) {
  return format == wide || size_of(format) < (is_float(format) ? size_of(wide) : 2);
}

class Formula {
 public:
  explicit Formula(const Call& call) : definition_(all_definitions().at(call.operation)) {
    for (std::size_t place = 0; place < definition_.parameters.size(); ++place) {
      const auto& [name, fallback] = definition_.parameters[place];
      if (!call.has_input(name)) {
        scalars_[place] = fallback ? call.number(name, *fallback) : call.number(name);
        continue;
      }
      const Tensor& tensor = call.input(name);
      if (columns_.empty()) output_ = {"out", output_format(call, name), tensor.shape()};
      require(call, tensor.shape() == output_.shape, "inputs of one shape");
      columns_.push_back({place, tensor.values(), holds_all_of(output_.format, tensor.format())});
    }
    require(call, !columns_.empty(), "a tensor among its operands");
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const { return {output_}; }
  [[nodiscard]] std::size_t lanes() const { return columns_.front().values.size(); }
  [[nodiscard]] static std::size_t lane_length() { return 1; }

  template <class Real>
  void evaluate(std::size_t i, Values<Real>& out) const {
    Operands<Real> operands;
    std::ranges::copy(operands_at(i), operands.begin());
    out.emplace_back(i, definition_(operands));
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    with_allowances(arithmetic, [&](const auto& allowance_at) {
      for (std::size_t i = 0; i < lanes(); ++i) out[i] = allowance_at(i, truths[i].value);
    });
  }

  void screen(Screen& screen) const {
    Operands<Stream> streams{};
    for (std::size_t place = 0; place < kMostOperands; ++place)
      streams[place] = {&scalars_[place], 0};
    for (const Column& column : columns_)
      streams[column.place] = {column.values.data(), ~std::size_t{0}};
    const auto values = std::make_unique_for_overwrite<double[]>(lanes());
    definition_.fill(streams, {values.get(), lanes()});
    const auto value_at = [first = values.get()](std::size_t i) { return first[i]; };
    with_allowances(screen.arithmetic(), [&](const auto& allowance_at) {
      screen.see_lazily(lanes(), value_at, allowance_at);
    });
  }

 private:
  struct Column {
    std::size_t place;  // among the operands
    std::vector<double> values;
    bool fits;  // the result's format holds them
  };

  // Hands `use` a function from an element and its truth to its allowance.
  template <class Use>
  void with_allowances(const Arithmetic& arithmetic, const Use& use) const {
    const Roundoff roundoff(output_.format, arithmetic);
    const Steps steps = steps_of(roundoff);
    Operands<Tracked> operands;
    std::ranges::transform(scalars_, operands.begin(),
                           [&](double scalar) { return converted(scalar, roundoff, steps); });
    std::optional<Operands<Tracked>> kept = with_half_their_digits(operands, roundoff);
    use([&](std::size_t i, double truth) {
      const Tracked result = tracked(i, operands, roundoff, steps);
      Allowance allowance{.error = before_last_rounding(result, roundoff),
                          .may_overflow = result.overflows,
                          .overflow_divides = result.overflows};
      if (kept)
        allowance.drift = before_last_rounding(tracked(i, *kept, roundoff, steps), roundoff);
      allowance.blind = std::min(allowance.error, allowance.drift) == kUnbounded;
      if (definition_.convention != nullptr) follow_convention(i, truth, allowance);
      return allowance;
    });
  }

  [[nodiscard]] Operands<double> operands_at(std::size_t i) const {
    Operands<double> operands = scalars_;
    for (const Column& column : columns_) operands[column.place] = column.values[i];
    return operands;
  }

  // `operands` holds the scalars already.
  Tracked tracked(std::size_t i, Operands<Tracked>& operands, const Roundoff& roundoff,
                  const Steps& steps) const {
    for (const Column& column : columns_) {
      const double x = column.values[i];
      operands[column.place] = column.fits
                                   ? Tracked(x, roundoff.flushed_part(x), &steps, false, false)
                                   : converted(x, roundoff, steps);
    }
    return definition_(operands);
  }

  // A small scalar underflows when it is stored in float16. The drift limit is the allowance for
  // scalars that keep half of their digits, and there is none if all do anyway.
  static std::optional<Operands<Tracked>> with_half_their_digits(Operands<Tracked> scalars,
                                                                 const Roundoff& roundoff) {
    if (roundoff.storage_grid() != kFloat16) return std::nullopt;
    bool lost = false;
    for (Tracked& scalar : scalars) {
      const double limit = roundoff.drift(std::abs(scalar.value));
      lost |= scalar.error > limit;
      scalar.error = std::min(scalar.error, limit);
    }
    return lost ? std::optional(scalars) : std::nullopt;
  }

  static double before_last_rounding(const Tracked& result, const Roundoff& roundoff) {
    if (!std::isfinite(result.value)) return 0;
    const double error = roundoff.is_16_bit() ? result.settled().error : result.error;
    return std::isnan(error) ? kUnbounded : error;
  }

  void follow_convention(std::size_t i, double truth, Allowance& allowance) const {
    const auto is_finite = [&](const Column& column) { return std::isfinite(column.values[i]); };
    if (std::isfinite(truth) && std::ranges::all_of(columns_, is_finite)) return;
    const Operands<double> operands = operands_at(i);
    definition_.convention(operands, truth, allowance);
  }

  const Definition& definition_;
  OutputSpec output_;
  std::vector<Column> columns_;
  Operands<double> scalars_{};
};

// The allowance is tight on any values, so only a function of one input has more to show.
void probes(const Call& call, Effort effort, const ProbeSink& put) {
  if (call.inputs.size() == 1 && call.attributes.size() == call.attributes.count("output") &&
      call.has_input("x") && is_float(call.input("x").format())) {
    signed_probes(call, effort, put);
  }
}

const Rule kRule{problem_of<Formula>, elementwise_axes, probes};

}  // namespace

void limit_or_nan(std::span<const double> operands, double truth, Allowance& allowance) {
  allowance.undefined =
      std::isnan(truth) && std::ranges::none_of(operands, [](double x) { return std::isnan(x); });
}

void branches_differ(std::span<const double> operands, double truth, Allowance& allowance) {
  limit_or_nan(operands, truth, allowance);
  allowance.undefined |= std::isnan(operands.front());
  allowance.may_be_nan = !std::ranges::all_of(operands, [](double x) { return std::isfinite(x); });
}

}  // namespace samebits::pointwise

samebits::RuleTable samebits::with_pointwise_rules(RuleTable rules) {
  for (const auto& [name, definition] : pointwise::all_definitions()) {
    rules.emplace(name, &pointwise::kRule);
  }
  return rules;
}
