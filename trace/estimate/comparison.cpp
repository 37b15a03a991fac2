#include "trace/estimate/comparison.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/error.h"
#include "verdict/element.h"

namespace samebits::estimation {
namespace {

// A returned number counts as a tensor without dimensions.
std::optional<Operand> result_at(const Results& results, const Ref& ref) {
  const Value* value = find_value(results, ref);
  if (value == nullptr) return std::nullopt;
  if (const auto* operand = value->as<Operand>()) return *operand;
  const auto* flag = value->as<bool>();
  if (flag == nullptr) return std::nullopt;
  return Operand{.tensor = Tensor::of(Format::boolean, {}, std::array{*flag ? 1.0 : 0.0})};
}

// A free result is compared by its magnitudes.
std::vector<double> comparable(const Operand& operand, Role role) {
  std::vector<double> values = operand.tensor.values();
  if (role != Role::free) return values;
  for (std::size_t i = 0; i < values.size(); i += operand.complex ? 2 : 1) {
    // The hypot of doubles would ask for glibc 2.35.
    const long double imaginary = operand.complex ? std::exchange(values[i + 1], 0) : 0;
    values[i] = imaginary == 0 ? std::abs(values[i])
                               : static_cast<double>(std::hypot(values[i], imaginary));
  }
  return values;
}

bool same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

double rounded_to(const std::optional<Grid>& grid, double x) { return grid ? grid->round(x) : x; }

// Either neighbour will do: a 16-bit result may be rounded to float32 first.
bool is_rounding_of(double got, double x, const std::optional<Grid>& grid) {
  return same(got, rounded_to(grid, x)) ||
         (grid && std::abs(got - x) < grid->ulp(x) && grid->round(x) != x);
}

double measured(const std::vector<double>& values, std::size_t index, bool complex) {
  if (values.empty()) return 0;
  return complex ? std::max(std::abs(values[index]), std::abs(values[index ^ 1]))
                 : std::abs(values[index]);
}

bool is_marked(const std::vector<bool>& marks, std::size_t index) {
  return !marks.empty() && marks[index];
}

void keep_larger(double& kept, double a, double b) {
  if (std::isfinite(a - b)) kept = std::max(kept, std::abs(a - b));
}

}  // namespace

Tolerance::Tolerance(const Survey& survey, const Nature& nature) {
  // In float64 the witness errs as much as the call, and a smaller nudge would be rounded away.
  constexpr double kFloat64Unit = 0x1p-50;
  const Format format = survey.coarsest.value_or(Format::float64);
  stored = std::max(grid_of(format).unit_roundoff(), kFloat64Unit);
  working = is_16_bit(format) ? kFloat32.unit_roundoff() : stored;
  const double terms = nature.accuracy <= Accuracy::relative ? 0 : survey.terms;
  gross = is_16_bit(format) ? 16 * stored : std::sqrt(stored);
  legal = std::min((4 * stored) + ((28 + (4 * std::sqrt(terms))) * working), gross);
  if (!nature.resamples) return;
  // A coordinate passes four roundings, and what they lose is lost from a weight.
  legal += 4 * survey.extent * working;
  gross += 4 * survey.extent * working;
}

Comparison::Comparison(const OperatorCall& call, const Results& got, const Results& truth,
                       const Nature& nature, const Tolerance& tolerance)
    : call_(call), nature_(nature), tolerance_(tolerance) {
  const auto add = [&](const Ref& ref, Role role) {
    const std::optional<Operand> own = result_at(got, ref);
    const std::optional<Operand> other = result_at(truth, ref);
    if (!own || !other) return;
    if (own->tensor.shape() != other->tensor.shape()) {
      throw Unsupported("a rerun gives the shape " + shape_text(other->tensor.shape()));
    }
    const Format format = own->tensor.format();
    Output& output = outputs_.emplace_back(
        Output{.ref = ref,
               .role = role,
               .shape = own->tensor.shape(),
               .grid = is_float(format) ? std::optional(grid_of(format)) : std::nullopt,
               .complex = own->complex,
               .got = comparable(*own, role),
               .truth = comparable(*other, role)});
    output.peak = finite_peak(output.truth);
  };
  for (std::size_t n = 0; n < got.size(); ++n) {
    const Role role = role_of(call, got, n);
    if (role == Role::scratch || role == Role::position) continue;
    const auto* list = got[n].value.as<List>();
    if (list == nullptr) add(got[n].name, role);
    for (std::size_t i = 0; list != nullptr && i < list->size(); ++i) add({got[n].name, i}, role);
  }
}

bool Comparison::compare(const Results& other, Note note) {
  for (Output& output : outputs_) {
    const std::optional<Operand> operand = result_at(other, output.ref);
    if (!operand || operand->tensor.shape() != output.shape) return false;
    const std::vector<double> values = comparable(*operand, output.role);
    for (std::size_t i = 0; i < values.size(); ++i) note(output, i, values[i]);
  }
  return true;
}

bool Comparison::accept(const Results& other) {
  for (Output& output : outputs_) output.accepted.resize(output.got.size());
  return compare(other, [](Output& output, std::size_t i, double value) {
    if (is_rounding_of(output.got[i], value, output.grid)) output.accepted[i] = true;
  });
}

bool Comparison::widen(const Results& other) {
  for (Output& output : outputs_) {
    output.moved.resize(output.got.size());
    output.on_edge.resize(output.got.size());
  }
  return compare(other, [](Output& output, std::size_t i, double value) {
    keep_larger(output.moved[i], value, output.truth[i]);
    const double own = rounded_to(output.grid, value);
    const double truth = rounded_to(output.grid, output.truth[i]);
    const bool smooth = output.grid && std::isfinite(own) && std::isfinite(truth);
    if (!smooth && !same(own, truth)) output.on_edge[i] = true;
  });
}

bool Comparison::excuse(const Results& other) {
  for (Output& output : outputs_) output.shaken.resize(output.got.size());
  return compare(other, [](Output& output, std::size_t i, double value) {
    keep_larger(output.shaken[i], value, output.truth[i]);
  });
}

const Contents& Comparison::contents() const {
  if (!contents_) contents_ = contents_of(call_);
  return *contents_;
}

// The two parts of a complex number share one scale.
double Comparison::scale(const Output& output, std::size_t index) const {
  const double size = measured(output.truth, index, output.complex);
  const double scale = size + (measured(output.moved, index, output.complex) / tolerance_.stored);
  if (nature_.accuracy != Accuracy::normwise) return scale;
  if (!nature_.is_root) return scale + output.peak;
  // The squares are what is normwise accurate, and got^2 - truth^2 = error * (got + truth).
  const double sum = size + std::abs(output.got[index]);
  return scale + (sum > 0 ? output.peak * output.peak / sum : 0);
}

// Functions may flush below the working format's normal range, and each stored value can underflow.
double Comparison::allowance(const Output& output, std::size_t index) const {
  if (!output.grid || nature_.accuracy == Accuracy::exact) return 0;
  const Grid& working = tolerance_.working < kFloat32.unit_roundoff() ? kFloat64 : kFloat32;
  return (tolerance_.legal * scale(output, index)) + working.least_normal() +
         (2 * output.grid->least_subnormal());
}

Standing Comparison::of_finite(const Output& output, std::size_t index, double got) const {
  const double error = std::abs(got - output.truth[index]);
  const double allowed = allowance(output, index);
  // An allowance that admits an error as large as the result proves nothing.
  if (error <= allowed) {
    const bool blind = error > output.peak / 2 && error > output.grid->least_normal();
    return blind ? Standing::unsettled : Standing::legal;
  }
  if (error <= allowed * tolerance_.gross / tolerance_.legal) return Standing::unsettled;
  const double shaken = 8 * measured(output.shaken, index, output.complex);
  if (nature_.accuracy != Accuracy::absolute)
    return error <= shaken ? Standing::unsettled : Standing::wrong;
  // The error of forms such as 1 + erf(x) or log(1 + x), which a gradient multiplies.
  const double unit = is_among(call_.op, "*backward*") ? std::max(contents().first_peak, 1.0) : 1;
  const double absolute = (unit * ((2 * tolerance_.stored) + (32 * tolerance_.working))) + shaken;
  return error <= absolute ? Standing::unsettled : Standing::wrong;
}

Standing Comparison::of_nonfinite(const Output& output, std::size_t index, double got) const {
  const double truth = output.truth[index];
  const double allowed = allowance(output, index);
  if (got == output.grid->round(truth + std::copysign(allowed, got))) {
    return allowed < std::abs(truth) ? Standing::legal : Standing::unsettled;
  }
  if (is_marked(output.on_edge, index)) return Standing::unsettled;
  // Neither complex arithmetic nor LAPACK says which of NaN and infinity comes out, or where.
  const bool normwise = nature_.accuracy == Accuracy::normwise;
  if (normwise || output.complex) {
    const bool overflows =
        !std::isfinite(output.grid->round(truth)) ||
        (normwise && output.peak > output.grid->largest()) ||
        (output.complex && !std::isfinite(output.grid->round(output.truth[index ^ 1])));
    const bool singular = normwise && !nature_.resamples && !nature_.is_root &&
                          4 * measured(output.moved, index, output.complex) >= std::abs(truth);
    const bool excused = overflows || singular || contents().has_nan || contents().has_infinity;
    return excused ? Standing::unsettled : Standing::wrong;
  }
  // The witness may be the one that fails, by making a NaN of an infinity or by losing a NaN.
  const bool doubtful = std::isnan(truth)
                            ? contents().has_infinity && !contents().has_nan
                            : std::isnan(got) && contents().has_nan && !is_among(call_.op, "*nan*");
  return doubtful ? Standing::unsettled : Standing::wrong;
}

Standing Comparison::standing(const Output& output, std::size_t index, double got) const {
  const double truth = output.truth[index];
  if (same(got, rounded_to(output.grid, truth))) return Standing::exact;
  if (is_marked(output.accepted, index) || is_rounding_of(got, truth, output.grid)) {
    return Standing::legal;
  }
  Standing found = is_marked(output.on_edge, index) ? Standing::unsettled : Standing::wrong;
  if (output.grid && nature_.accuracy != Accuracy::exact) {
    found = std::isfinite(got) && std::isfinite(truth) ? of_finite(output, index, got)
                                                       : of_nonfinite(output, index, got);
  }
  return output.role == Role::free || nature_.races ? std::min(found, Standing::unsettled) : found;
}

Worst Comparison::worst() const {
  Worst worst;
  double worst_share = -1;
  for (std::size_t n = 0; n < outputs_.size(); ++n) {
    const Output& output = outputs_[n];
    for (std::size_t i = 0; i < output.got.size(); ++i) {
      const double got = output.got[i];
      const Standing own = standing(output, i, got);
      if (own < worst.standing || (own == Standing::exact && worst.element)) continue;
      const double truth = output.truth[i];
      const bool comparable = std::isfinite(got - truth);
      const double error = own <= Standing::legal && !comparable ? 0 : distance(got, truth);
      const double allowed = std::isfinite(truth) ? allowance(output, i) : 0;
      const double share = allowed > 0 ? error / allowed : error;
      if (own == worst.standing && share <= worst_share) continue;
      worst_share = share;
      worst = {.standing = own,
               .output = n,
               .element = Element{output.ref.text(), i, got, truth, truth, error, allowed},
               .scale = scale(output, i),
               .discrete = !output.grid};
    }
  }
  return worst;
}

std::pair<double, Standing> Comparison::at(const Worst& worst, const Results& other) const {
  const Output& output = outputs_[worst.output];
  const std::optional<Operand> operand = result_at(other, output.ref);
  if (!operand || operand->tensor.shape() != output.shape) throw Unsupported("the shapes differ");
  const double value = comparable(*operand, output.role)[worst.element->index];
  return {value, standing(output, worst.element->index, value)};
}

bool Comparison::chose_otherwise() const {
  return std::ranges::any_of(
      outputs_, [](const Output& output) { return !output.grid && output.got != output.truth; });
}

Errors Comparison::errors() const {
  Errors errors;
  for (const Output& output : outputs_) {
    for (std::size_t i = 0; i < output.got.size(); ++i) {
      const double error = distance(output.got[i], output.truth[i]);
      if (error == 0) continue;
      if (std::isinf(error) && standing(output, i, output.got[i]) <= Standing::legal) continue;
      errors.reference = std::max(errors.reference, error);
      const double ulp = output.grid ? output.grid->ulp(output.truth[i]) : 1;
      errors.reference_ulps = std::max(errors.reference_ulps, error / ulp);
    }
  }
  errors.float64 = errors.reference;
  errors.float64_ulps = errors.reference_ulps;
  return errors;
}

std::uint64_t Comparison::elements() const {
  std::uint64_t count = 0;
  for (const Output& output : outputs_) count += output.got.size();
  return count;
}

}  // namespace samebits::estimation
