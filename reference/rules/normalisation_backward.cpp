// The backward pass of every normalisation. It takes `mean` and `rstd` as given: the forward rule
// has judged them. In evaluation, `variance` stands for `rstd`.
#include "core/views.h"
#include "reference/probes/sums.h"
#include "reference/rules/layer_rules.h"
#include "reference/rules/normalisation.h"
#include "reference/rules/rules.h"
#include "reference/screen.h"

namespace samebits {
namespace {

// Every gradient is a polynomial in the inputs. However it is factored, each monomial passes one
// running sum and at most ten other roundings, so these act on the monomials' magnitudes. A loss
// to underflow is multiplied by at most three factors of rstd and two of |x| + |mean|. Factorings
// differ on what they make of an infinity.
class Polynomial {
 public:
  Polynomial(double terms, const Roundoff& roundoff)
      : relative_(combined(roundoff.summed(terms), roundoff.working(10))),
        underflow_((terms + 10) * roundoff.summed_eta()),
        drift_(roundoff.drift(1)),
        largest_(roundoff.sum_grid().largest()) {}

  [[nodiscard]] Allowance allowance(double magnitude, double amplification) const {
    const double underflow = underflow_ * amplification;
    return {.error = scaled(relative_, magnitude + underflow) + underflow,
            .drift = (drift_ * magnitude) + underflow,
            .blind = relative_ >= 1,
            .may_overflow = magnitude > largest_,
            .undefined = std::isinf(magnitude)};
  }

 private:
  double relative_;
  double underflow_;
  double drift_;
  double largest_;
};

// grad_x. With g = grad_out * gain and z = (x - mean) * rstd, it is rstd (g - E[g] - z E[g z]).
class InputGradient : public NormalisedRows {
 public:
  explicit InputGradient(const Call& call)
      : NormalisedRows(call),
        grad_(call, "grad_out"),
        gain_(call, "gain", 1),
        mean_(value_of_each_row(call, "mean")),
        rstd_(value_of_each_row(call, "rstd")) {
    require(call,
            call.has_input("grad_out") && call.has_input("rstd") != call.has_input("variance"),
            "'grad_out', and either 'rstd' or 'variance'");
    mean_.resize(lanes());
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const { return {{"grad_x", format_, shape_}}; }

  template <class Real>
  void evaluate(std::size_t row, Values<Real>& out) const {
    const Averages<Real> averages = averages_of<Real>(row);
    for (std::size_t j = 0; j < x_.length(); ++j) {
      out.emplace_back(place(row, j), gradient(row, j, averages));
    }
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    for_each_row(Roundoff(storage_, arithmetic), [&](std::size_t row, const auto& expect) {
      for (std::size_t j = 0; j < x_.length(); ++j) out[place(row, j)] = expect(j).allowance;
    });
  }

  void screen(Screen& screen) const {
    for_each_row(Roundoff(storage_, screen.arithmetic()),
                 [&](std::size_t, const auto& expect) { screen.see(x_.length(), expect); });
  }

 private:
  template <class Real>
  struct Averages {
    Real rstd;
    Real plain;  // E[g]
    Real slope;  // rstd E[g z], which multiplies x - mean
  };

  template <class Real>
  [[nodiscard]] Averages<Real> averages_of(std::size_t row) const {
    if (is_fixed()) return {fixed_rstd<Real>(row), 0, 0};
    Sum<Real> plain;
    Sum<Real> weighted;
    for (std::size_t j = 0; j < x_.length(); ++j) {
      const Real own = Real(grad_[row][j]) * gain_[row][j];
      plain.add(own);
      weighted.add(own * (Real(x_[row][j]) - mean_[row]));
    }
    const Real rstd = rstd_[row];
    return {rstd, centred_ ? plain.total() / length() : Real(0),
            weighted.total() * rstd * rstd / length()};
  }

  template <class Real>
  [[nodiscard]] Real gradient(std::size_t row, std::size_t j, const Averages<Real>& of) const {
    const Real own = Real(grad_[row][j]) * gain_[row][j];
    if (is_fixed()) return own * of.rstd;
    return (own - of.plain - ((Real(x_[row][j]) - mean_[row]) * of.slope)) * of.rstd;
  }

  // Calls visit(row, expect), where expect(j) gives an element's value and allowance.
  //
  // A stepwise kernel stores two differences and a product on the way to the result: three steps
  // for g. E[g] has two more, its sum and the quotient. The slope has four (its sum, two products
  // and the quotient), and two in each of its terms; x - mean, their product, one difference and
  // the last product make eight.
  template <class Visit>
  void for_each_row(const Roundoff& roundoff, const Visit& visit) const {
    const Polynomial polynomial(is_fixed() ? 0 : length(), roundoff);
    for (std::size_t row = 0; row < lanes(); ++row) {
      const Averages<double> averages = averages_of<double>(row);
      const std::span<const double> x = x_[row];
      const double mean = mean_[row];
      const double rstd = std::abs(averages.rstd);
      double plain = 0;
      double slope = 0;
      double centred_slope = 0;
      for (std::size_t j = 0; j < x.size() && !is_fixed(); ++j) {
        const double own = std::abs(grad_[row][j] * gain_[row][j]);
        plain += own;
        slope += own * (std::abs(x[j]) + std::abs(mean));
        centred_slope += own * std::abs(x[j] - mean);
      }
      plain /= length();
      slope *= rstd * rstd / length();
      centred_slope *= rstd * rstd / length();
      const double of_rstd = is_fixed() ? fixed_rstd_error(row, roundoff) : 0;
      const double of_own = steps(is_fixed() ? 1 : 3, roundoff);
      const double of_plain = steps(5, roundoff) * std::abs(averages.plain);
      const double of_slope =
          (steps(8, roundoff) * std::abs(averages.slope)) + (steps(2, roundoff) * centred_slope);
      const double eta = stepwise_ ? 10 * roundoff.stored_eta() : 0;
      const bool sum_overflows =
          stepwise_ && length() * std::max(std::abs(averages.plain), std::abs(averages.slope)) >
                           roundoff.storage_grid().largest();
      visit(row, [&](std::size_t j) {
        const double own = std::abs(grad_[row][j] * gain_[row][j]);
        const double reach = is_fixed() ? 0 : std::abs(x[j]) + std::abs(mean);
        const double centred = is_fixed() ? 0 : std::abs(x[j] - mean);
        const double factor = (1 + rstd) * (1 + reach);
        const double magnitude = rstd * (own + plain + (reach * slope));
        Allowance allowance = polynomial.allowance(magnitude, factor * factor * (1 + rstd));
        const double underflow = eta * (1 + rstd) * (1 + std::abs(gain_[row][j])) *
                                 (1 + (centred * rstd * rstd) + centred);
        allowance.error += (of_rstd * magnitude) + underflow +
                           (rstd * ((of_own * own) + of_plain + (of_slope * centred)));
        allowance.drift += underflow;
        allowance.may_overflow |= sum_overflows;
        return Expected{gradient(row, j, averages), allowance};
      });
    }
  }

  Rows grad_;
  Rows gain_;
  std::vector<double> mean_;
  std::vector<double> rstd_;
};

// grad_gain, the sum of grad_out * (x - mean) * rstd. A row here holds all that one gain scales.
// The gradient of the shift needs no rule of its own: it is a sum.
class GainGradient : public NormalisedRows {
 public:
  explicit GainGradient(const Call& call)
      : NormalisedRows(call),
        grid_(row_grid(call)),
        grad_(call, "grad_out"),
        mean_(call, "mean", 0),
        rstd_(call, "rstd", 1) {}

  [[nodiscard]] std::vector<OutputSpec> outputs() const { return {{"grad_gain", format_, grid_}}; }

  template <class Real>
  void evaluate(std::size_t row, Values<Real>& out) const {
    Sum<Real> sum;
    for (std::size_t j = 0; j < x_.length(); ++j) {
      sum.add((Real(x_[row][j]) - mean_[row][j]) * rstd_[row][j] * grad_[row][j]);
    }
    out.emplace_back(row, is_fixed() ? sum.total() * fixed_rstd<Real>(row) : sum.total());
  }

  // A stepwise kernel stores each difference and product, and their sum.
  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    const Roundoff roundoff(storage_, arithmetic);
    for (std::size_t row = 0; row < lanes(); ++row) {
      const double fixed = is_fixed() ? fixed_rstd<double>(row) : 1;
      double terms = 0;
      double magnitude = 0;
      double centred = 0;
      double factor = 1;
      for (std::size_t j = 0; j < x_.length(); ++j) {
        const double rstd = std::abs(rstd_[row][j]) * fixed;
        const double reach = std::abs(x_[row][j]) + std::abs(mean_[row][j]);
        terms += grad_[row][j] != 0 ? 1 : 0;
        magnitude += std::abs(grad_[row][j]) * reach * rstd;
        centred += std::abs(grad_[row][j] * (x_[row][j] - mean_[row][j])) * rstd;
        factor = std::max(factor, (1 + rstd) * (1 + reach));
      }
      Allowance& allowance = out[row] = Polynomial(terms, roundoff).allowance(magnitude, factor);
      const double underflow = stepwise_ ? terms * roundoff.stored_eta() * factor : 0;
      allowance.error += (steps(2, roundoff) * centred) + underflow;
      allowance.error +=
          combined(steps(1, roundoff), is_fixed() ? fixed_rstd_error(row, roundoff) : 0) *
          (std::abs(truths[row].value) + allowance.error);
      allowance.drift += underflow;
    }
  }

 private:
  Shape grid_;
  Rows grad_;
  Rows mean_;
  Rows rstd_;
};

// All three gradients of a matrix's layer_norm. Lanes are the rows, then the columns.
class LayerNormBackward {
 public:
  explicit LayerNormBackward(const Call& call)
      : of_input_(by_rows(call)),
        of_gain_(by_columns(call)),
        grad_(by_columns(call), "grad_out"),
        format_(call.input("x").format()) {}

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    const OutputSpec gain = of_gain_.outputs()[0];
    return {of_input_.outputs()[0], gain, {"grad_shift", gain.format, gain.shape}};
  }
  [[nodiscard]] std::size_t lanes() const { return of_input_.lanes() + width(); }
  [[nodiscard]] std::size_t lane_length() const { return width(); }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    if (lane < of_input_.lanes()) {
      of_input_.evaluate(lane, out);
      return;
    }
    const std::size_t column = lane - of_input_.lanes();
    of_gain_.evaluate(column, out);
    out.back().first += elements();
    out.emplace_back(elements() + width() + column, sum_of<Real>(grad_[column]));
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const {
    of_input_.allow(arithmetic, truths, out);
    of_gain_.allow(arithmetic, truths.subspan(elements()), out.subspan(elements()));
    const Roundoff roundoff(format_, arithmetic);
    for (std::size_t j = 0; j < width(); ++j) {
      out[elements() + width() + j] = terms_of(grad_[j], roundoff).allowance(roundoff);
    }
  }

 private:
  static Call by_rows(Call call) {
    require(call, call.input("x").rank() == 2 && call.number("dim") == 1, "a matrix 'x' and dim=1");
    for (const char* name : {"mean", "rstd"}) {
      call.inputs[name] = reshaped(call.input(name), {call.input("x").shape()[0], 1});
    }
    return call;
  }

  static Call by_columns(Call call) {
    for (const char* name : {"x", "grad_out"}) call.inputs[name] = call.input(name).transposed();
    return call;
  }

  [[nodiscard]] std::size_t width() const { return of_gain_.lanes(); }
  [[nodiscard]] std::size_t elements() const { return of_input_.lanes() * width(); }

  InputGradient of_input_;
  GainGradient of_gain_;
  Rows grad_;
  Format format_;
};

void gradient_probes(const Call& call, Effort /*effort*/, const ProbeSink& put) {
  put(row_slots(call, "grad_out").probe(Pattern::spikes));
}

// Few gradients along each row, and then along each column: both are summed.
void matrix_gradient_probes(const Call& call, Effort effort, const ProbeSink& put) {
  gradient_probes(call, effort, put);
  Call by_columns = call;
  by_columns.attributes["dim"] = 0.0;
  Probe probe{"spikes in each column",
              lane_slots(by_columns, "grad_out").probe(Pattern::spikes).call};
  probe.call.attributes = call.attributes;
  put(probe);
}

std::vector<Axis> gradient_axes(const Call& call) {
  return row_axes(call, {"grad_x", "grad_gain"});
}

std::vector<Axis> matrix_gradient_axes(const Call& /*call*/) {
  return {{.dims = {{"x", 0}, {"grad_out", 0}, {"mean", 0}, {"rstd", 0}}, .summed = true},
          {.dims = {{"x", 1}, {"grad_out", 1}, {"gain", 0}}, .summed = true}};
}

}  // namespace

const Rule kNormalisationInputGradientRule{problem_of<InputGradient>, gradient_axes,
                                           gradient_probes};
const Rule kNormalisationGainGradientRule{problem_of<GainGradient>, gradient_axes, gradient_probes};
const Rule kLayerNormBackwardRule{problem_of<LayerNormBackward>, matrix_gradient_axes,
                                  matrix_gradient_probes};

}  // namespace samebits
