#include "verdict/narrowing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "reference/probes/slots.h"
#include "reference/rules/multiplication.h"

namespace samebits {
namespace {

// With this many unrelated outputs, honest errors match the narrowing's to one part in this ratio
// less than once in 8^15 tries.
constexpr std::size_t kFewestOutputs = 16;
constexpr double kCloserBy = 8;
// Narrowing to 11 bits errs by about 2^-12 of the result. Smaller errors are not looked into.
constexpr double kLeastRelativeError = 0x1p-16;
// So many inexact results all fit 16 bits by chance once in 2^52.
constexpr std::size_t kFewestNarrowResults = 4;

struct Narrowing {
  std::string_view name;
  Grid grid;
  double (*to_integer)(double);
};

double to_even(double x) { return std::nearbyint(x); }
double to_away(double x) { return std::round(x); }
double to_zero(double x) { return std::trunc(x); }

constexpr std::array kNarrowings{
    Narrowing{"cut to TF32", kTf32, to_zero},
    Narrowing{"rounded to TF32", kTf32, to_even},
    Narrowing{"rounded to TF32", kTf32, to_away},
    Narrowing{"rounded to float16", kFloat16, to_even},
    Narrowing{"rounded to bfloat16", kBfloat16, to_even},
    Narrowing{"cut to bfloat16", kBfloat16, to_zero},
};

// Empty unless the call sums products of float32 operands.
std::vector<std::string> wide_operands(const Call& call) {
  std::vector<std::string> names = multiplication_of(call).operands;
  std::erase_if(names,
                [&](const auto& name) { return call.input(name).format() != Format::float32; });
  return names;
}

Expectation narrowed(Call call, const Narrowing& narrowing) {
  for (const std::string& name : wide_operands(call)) {
    std::vector<double> values = call.input(name).values();
    for (double& value : values) {
      const double step = narrowing.grid.ulp(value);
      value = narrowing.to_integer(value / step) * step;
    }
    call = with_input(call, name, values);
  }
  return Expectation(call, Expectation::Role::probe);
}

double distance(std::span<const double> got, std::span<const Truth> truths) {
  double squares = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(truths[i].value)) squares += std::pow(got[i] - truths[i].value, 2);
  }
  return std::sqrt(squares);
}

// Outputs that differ only by sign or a power of two share their errors.
bool has_unrelated(std::span<const Truth> truths, std::size_t count) {
  std::set<double> mantissas;
  for (std::size_t i = 0; i < truths.size() && mantissas.size() < count; ++i) {
    int exponent = 0;
    if (std::isfinite(truths[i].value))
      mantissas.insert(std::abs(std::frexp(truths[i].value, &exponent)));
  }
  return mantissas.size() >= count;
}

Presence narrow_results(const Expectation& expectation, const Tensors& outputs) {
  const Tensor& out = outputs.at("out");
  // Narrow partial sums need not add up to a narrow result.
  if (is_16_bit(out.format()) || expectation.call().flag("adds_partial_sums"))
    return Presence::unknown;
  const std::vector<double> got = out.values();
  for (const Grid& grid : {kFloat16, kBfloat16}) {
    if (!std::ranges::all_of(got, [&](double x) { return grid.round(x) == x; })) continue;
    std::set<double> telling;
    for (std::size_t i = 0; i < got.size(); ++i) {
      const double truth = expectation.truths()[i].rounded;
      if (grid.round(truth) != truth && got[i] != 0) telling.insert(got[i]);
    }
    return telling.size() >= kFewestNarrowResults ? Presence::seen : Presence::unknown;
  }
  return Presence::ruled_out;
}

// A bound alone would excuse a zero for a long product. One narrowing must account for most of the
// error; where a switch permits it, the error must at least be of that size.
Presence narrow_operands(const Expectation& expectation, const Tensors& outputs,
                         std::optional<Grid> permitted) {
  const std::vector<double> got = outputs.at("out").values();
  const double error = distance(got, expectation.truths());
  Presence presence = Presence::ruled_out;
  for (const Narrowing& narrowing : kNarrowings) {
    const Expectation candidate = narrowed(expectation.call(), narrowing);
    if (2 * distance(got, candidate.truths()) < error &&
        candidate.admits(outputs, {.operands = narrowing.grid})) {
      return Presence::seen;
    }
    if (narrowing.grid != permitted) continue;
    std::vector<double> values;
    for (const Truth& truth : candidate.truths()) values.push_back(truth.value);
    if (error <= 4 * distance(values, expectation.truths())) presence = Presence::unknown;
  }
  return presence;
}

}  // namespace

Traits traits_of_result(const Expectation& expectation, const Tensors& outputs,
                        std::optional<Grid> permitted) {
  return remembered([&, permitted](Trait trait) {
    if (!outputs.contains("out")) return Presence::unknown;
    if (trait == Trait::narrow_sums) return narrow_results(expectation, outputs);
    return trait == Trait::narrow_operands ? narrow_operands(expectation, outputs, permitted)
                                           : Presence::unknown;
  });
}

bool may_hide_narrowing(const Call& call, double error, double truth) {
  return error > kLeastRelativeError * truth && !wide_operands(call).empty();
}

std::optional<Judgement> hidden_narrowing(const Expectation& expectation, const Tensors& outputs) {
  const std::span<const Truth> truths = expectation.truths();
  if (wide_operands(expectation.call()).empty() || !outputs.contains("out") || outputs.size() > 1 ||
      outputs.at("out").format() != Format::float32 || !has_unrelated(truths, kFewestOutputs)) {
    return std::nullopt;
  }
  const std::vector<double> got = outputs.at("out").values();
  const double error = distance(got, truths);
  if (!may_hide_narrowing(expectation.call(), error,
                          distance(std::vector<double>(got.size()), truths))) {
    return std::nullopt;
  }
  for (const Narrowing& narrowing : kNarrowings) {
    const double rest = distance(got, narrowed(expectation.call(), narrowing).truths());
    if (!(rest * kCloserBy < error)) continue;
    return Judgement{.operation = expectation.call().operation,
                     .verdict = Verdict::precision,
                     .cause = "tf32",
                     .evidence = Evidence::estimate,
                     .detail = fmt::format("operands {} account for {:.1f}% of the error",
                                           narrowing.name, 100 * (1 - (rest / error))),
                     .operand_bits = narrowing.grid.precision};
  }
  return std::nullopt;
}

}  // namespace samebits
