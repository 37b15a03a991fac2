// The forward pass of every normalisation: (x - mean) * rstd * gain + shift. layer_norm and
// rms_norm are its forms for a matrix.
//
// The statistics are the row's own, unless the inputs `mean` and `variance` give them. They are
// outputs too if the attribute `statistics` names their format, and so are the new `running_mean`
// and `running_variance` if the old ones are inputs.
#include "reference/rules/normalisation.h"

#include "reference/probes/experiments.h"
#include "reference/rules/moments.h"
#include "reference/rules/rules.h"
#include "reference/screen.h"

namespace samebits {
namespace {

class Normalisation : public NormalisedRows {
 public:
  explicit Normalisation(const Call& call)
      : NormalisedRows(call),
        gain_(call, "gain", 1),
        shift_(call, "shift", 0),
        mean_(value_of_each_row(call, is_fixed() ? "mean" : "reported_mean")),
        old_mean_(value_of_each_row(call, "running_mean")),
        old_variance_(value_of_each_row(call, "running_variance")),
        momentum_(call.number("momentum", 0)),
        eps_doubt_(std::abs(call.number("other_eps", eps_) - eps_)),
        affine_(call.has_input("gain") || call.has_input("shift")) {
    if (call.operation != "normalisation") require_matrix(call);
    require(call, !is_fixed() || !mean_.empty(), "a 'mean' beside the 'variance'");
    const auto add = [&](Statistic statistic, const char* name, Format format) {
      statistics_.emplace_back(statistic, OutputSpec{name, format, row_grid(call)});
    };
    if (call.has("statistics")) {
      const std::optional<Format> format = format_named(call.text("statistics"));
      require(call, format && !is_fixed(), "a format in 'statistics', and no 'variance'");
      if (centred_) add(kMean, "mean", *format);
      add(kRstd, "rstd", *format);
    }
    for (const auto& [statistic, name] :
         {std::pair{kRunningMean, "running_mean"}, {kRunningVariance, "running_variance"}}) {
      if (call.has_input(name) && !is_fixed()) add(statistic, name, call.input(name).format());
    }
  }

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    std::vector<OutputSpec> specs{{"out", format_, shape_}};
    for (const auto& [statistic, spec] : statistics_) specs.push_back(spec);
    return specs;
  }

  template <class Real>
  void evaluate(std::size_t row, Values<Real>& out) const {
    const Statistics<Real> values = statistics_of(row, moments<Real>(row));
    for (std::size_t j = 0; j < x_.length(); ++j) {
      out.emplace_back(place(row, j), output(row, j, values[kMean], values[kRstd]));
    }
    for (std::size_t i = 0; i < statistics_.size(); ++i) {
      out.emplace_back(statistic_place(i, row), values[statistics_[i].first]);
    }
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(storage_, arithmetic);
    for (std::size_t row = 0; row < lanes(); ++row) {
      const RowBounds bounds = bounds_of(row, roundoff);
      const auto expect = output_bounds(row, bounds, roundoff);
      for (std::size_t j = 0; j < x_.length(); ++j) out[place(row, j)] = expect(j).allowance;
      for (std::size_t i = 0; i < statistics_.size(); ++i) {
        out[statistic_place(i, row)] = bounds.allowances[statistics_[i].first];
      }
    }
  }

  void screen(Screen& screen) const {
    const Roundoff roundoff(storage_, screen.arithmetic());
    std::vector<RowBounds> rows;
    for (std::size_t row = 0; row < lanes(); ++row) {
      rows.push_back(bounds_of(row, roundoff));
      screen.see(x_.length(), output_bounds(row, rows.back(), roundoff));
    }
    for (const auto& statistic : statistics_) {
      screen.see(lanes(), [&](std::size_t row) {
        return Expected{rows[row].values[statistic.first], rows[row].allowances[statistic.first]};
      });
    }
  }

 private:
  enum Statistic : std::uint8_t { kMean, kRstd, kRunningMean, kRunningVariance };
  template <class T>
  using Statistics = std::array<T, 4>;

  struct RowBounds {
    Statistics<double> values;
    Statistics<Allowance> allowances;
    double of_rstd = 0;  // relative
  };

  // The allowance of each output of one row.
  //
  // The output may be formed as x * scale + bias, so its five roundings act on |x| + |mean| and not
  // on their difference. The normalised value may be stored before the gain, and their product
  // before the shift; a stepwise kernel stores x - mean too.
  struct OutputBounds {
    Expected operator()(std::size_t j) const {
      const double scale = rstd * std::abs(gain[j]);
      const double centred = std::abs(x[j] - mean);
      const double moved =
          scaled(of_mean + roundoff.flushed_part(x[j]) + scaled(of_rstd, centred + of_mean), scale);
      const double magnitude = (scale * (std::abs(x[j]) + std::abs(mean))) + std::abs(shift[j]);
      const double underflow =
          (2 * eta * (1 + std::abs(gain[j]))) + (3 * roundoff.eta() * (1 + std::abs(x[j])));
      Allowance allowance = shared;
      allowance.error = moved + (of_output * (magnitude + moved)) +
                        scaled((scale * centred) + moved, of_stored) + underflow;
      allowance.drift = roundoff.drift(std::max(1.0, magnitude));
      allowance.may_be_nan = std::isinf(magnitude);
      return {((x[j] - mean) * rstd * gain[j]) + shift[j], allowance};
    }

    std::span<const double> x, gain, shift;
    Roundoff roundoff;
    double mean, rstd, of_mean, of_rstd, of_output, of_stored, eta;
    Allowance shared;
  };

  static void require_matrix(const Call& call) {
    const Tensor& x = call.input("x");
    require(call, x.rank() == 2 && call.number("dim") == 1 && call.has("eps"),
            "a matrix 'x', dim=1 and an eps");
    for (const char* name : {"gain", "shift"}) values_or(call, name, {x.shape()[1]}, 0);
  }

  [[nodiscard]] std::size_t statistic_place(std::size_t i, std::size_t row) const {
    return (lanes() * (x_.length() + i)) + row;
  }

  template <class Real>
  [[nodiscard]] Moments<Real> moments(std::size_t row) const {
    if (is_fixed()) return {mean_[row], 0};
    return centred_ ? moments_of<Real>(x_[row]) : Moments<Real>{0, dot_of<Real>(x_[row], x_[row])};
  }

  template <class Real>
  [[nodiscard]] Statistics<Real> statistics_of(std::size_t row, const Moments<Real>& own) const {
    if (is_fixed()) return {own.mean, fixed_rstd<Real>(row), 0, 0};
    const auto blended = [&](const std::vector<double>& old, const Real& recent) {
      return old.empty() ? Real(0) : (recent * momentum_) + ((Real(1) - momentum_) * old[row]);
    };
    return {own.mean, Real(1) / sqrt((own.squares / length()) + eps_), blended(old_mean_, own.mean),
            blended(old_variance_, own.squares / (length() - 1))};
  }

  template <class Real>
  [[nodiscard]] Real output(std::size_t row, std::size_t j, const Real& mean,
                            const Real& rstd) const {
    return ((Real(x_[row][j]) - mean) * rstd * gain_[row][j]) + shift_[row][j];
  }

  // Without a mean, the squares are positive terms of six roundings each, as in a norm squared. A
  // stepwise kernel may take them about the stored mean, which adds n times its error squared.
  [[nodiscard]] MomentErrors errors_of(std::size_t row, const Moments<double>& own,
                                       const Roundoff& roundoff) const {
    if (!centred_) {
      const double count = terms_of(x_[row], roundoff).count;
      const double relative = combined(roundoff.working(9), roundoff.summed(count));
      const double underflow = count * length() * roundoff.summed_eta();
      return {.squares = scaled(relative, own.squares) + underflow, .underflow = underflow};
    }
    MomentErrors errors = moment_errors(x_[row], own.squares, roundoff);
    if (!stepwise_) return errors;
    const double stored =
        (roundoff.stored(1) * (std::abs(own.mean) + errors.mean)) + roundoff.stored_eta();
    errors.squares += length() * stored * (stored + (2 * errors.mean));
    errors.mean += stored;
    return errors;
  }

  // How far the variance may move before it has drifted. Besides half of rstd's digits, it may lose
  // what the mean's error e explains: two passes add e^2, with e as the kernel reported it, and
  // Welford's update adds 2 e sigma, where independent roundings leave e below sqrt(n) u |x|
  // (Higham and Mary 2019). So a large mean may cost u |x| / sigma. E[x^2] - E[x]^2 costs the
  // square of that ratio, and is found as soon as it matters.
  [[nodiscard]] double variance_drift(std::size_t row, const Moments<double>& own,
                                      const Roundoff& roundoff) const {
    const double variance = own.squares / length();
    const double digits = 2 * roundoff.drift(variance + eps_);
    if (!centred_) return digits;
    const double size = std::abs(own.mean) + std::sqrt(variance);
    // An eighth of sigma is drift however it came about, unless the format is that coarse here.
    const double likely = std::min(roundoff.working(std::sqrt(length())) * size,
                                   std::max(std::sqrt(variance) / 8, roundoff.working(2) * size));
    const double e =
        likely + (mean_.empty() ? roundoff.drift(size) : std::abs(mean_[row] - own.mean));
    return digits + (2 * likely * std::sqrt(variance)) + (e * e);
  }

  // The momentum, one less it, two products and their sum are rounded, or are steps.
  [[nodiscard]] Allowance blended(double old, double recent, Allowance allowance,
                                  const Roundoff& roundoff) const {
    const double share = std::abs(momentum_);
    const double magnitude = (share * (std::abs(recent) + allowance.error)) +
                             ((std::abs(1 - momentum_) + share) * std::abs(old));
    allowance.error = (share * allowance.error) +
                      (combined(roundoff.working(4), steps(2, roundoff)) * magnitude) +
                      (3 * (stepwise_ ? roundoff.stored_eta() : roundoff.eta()));
    allowance.drift = (share * allowance.drift) + roundoff.drift(std::abs(old));
    return allowance;
  }

  [[nodiscard]] RowBounds bounds_of(std::size_t row, const Roundoff& roundoff) const {
    Moments<double> own{};
    if (storage_ == Format::float64) {
      const Moments<Ball> precise = moments<Ball>(row);
      own = {precise.mean.value, precise.squares.value};
    }
    if (storage_ != Format::float64 || !std::isfinite(own.squares)) own = moments<double>(row);
    RowBounds bounds{.values = statistics_of(row, own)};
    const double rstd = bounds.values[kRstd];
    if (is_fixed()) {
      bounds.of_rstd = fixed_rstd_error(row, roundoff);
      return bounds;
    }
    const MomentErrors errors = errors_of(row, own, roundoff);
    const double error = (errors.squares / length()) + eps_doubt_;
    const double drift =
        variance_drift(row, own, roundoff) + (errors.underflow / length()) + eps_doubt_;
    // Eps and its sum with the variance add two roundings.
    const double r = combined(error * rstd * rstd, roundoff.working(2));
    bounds.of_rstd = combined(rstd_error(r, roundoff), steps(1, roundoff));
    Allowance& of_mean = bounds.allowances[kMean] = {
        .error = errors.mean,
        .drift = roundoff.drift(std::abs(own.mean) + (1 / rstd)),
        .may_overflow = std::max(own.squares * (1 + std::min(r, 1.0)),
                                 length() * std::abs(own.mean)) > roundoff.sum_grid().largest(),
        // A running mean makes NaN of an infinity.
        .may_be_nan = std::isinf(own.mean)};
    // Where rstd is infinite, kernels may put zero for it.
    bounds.allowances[kRstd] = {.error = bounds.of_rstd * rstd,
                                .drift = rstd_error(drift * rstd * rstd, roundoff) * rstd,
                                .blind = bounds.of_rstd >= 1,
                                .may_overflow = of_mean.may_overflow,
                                .overflow_divides = true,
                                .undefined = std::isinf(rstd)};
    if (!old_mean_.empty()) {
      bounds.allowances[kRunningMean] = blended(old_mean_[row], own.mean, of_mean, roundoff);
    }
    if (!old_variance_.empty()) {
      const double unbiased = length() / (length() - 1);
      bounds.allowances[kRunningVariance] =
          blended(old_variance_[row], own.squares / (length() - 1),
                  {.error = error * unbiased,
                   .drift = drift * unbiased,
                   .may_overflow = of_mean.may_overflow},
                  roundoff);
    }
    return bounds;
  }

  [[nodiscard]] OutputBounds output_bounds(std::size_t row, const RowBounds& bounds,
                                           const Roundoff& roundoff) const {
    const bool may_store = (affine_ || stepwise_) && roundoff.is_16_bit();
    return {.x = x_[row],
            .gain = gain_[row],
            .shift = shift_[row],
            .roundoff = roundoff,
            .mean = bounds.values[kMean],
            .rstd = bounds.values[kRstd],
            .of_mean = bounds.allowances[kMean].error,
            .of_rstd = bounds.of_rstd,
            .of_output = roundoff.working(5),
            .of_stored = may_store ? roundoff.stored(stepwise_ ? 3 : 2) : 0,
            .eta = may_store ? roundoff.stored_eta() : roundoff.eta(),
            .shared = bounds.allowances[kRstd]};
  }

  Rows gain_;
  Rows shift_;
  std::vector<double> mean_;  // as given, or as the kernel reported it
  std::vector<double> old_mean_;
  std::vector<double> old_variance_;
  double momentum_;
  double eps_doubt_;  // where the kernel may have either of two defaults
  bool affine_;
  std::vector<std::pair<Statistic, OutputSpec>> statistics_;
};

// A gain of one and no shift leave the normalised values in plain view.
Slots plain_row_slots(const Call& call) {
  return row_slots(with_constant(with_constant(call, "gain", 1), "shift", 0), "x");
}

void normalisation_probes(const Call& call, Effort effort, const ProbeSink& put) {
  if (call.has_input("variance")) return;
  const Slots slots = plain_row_slots(call);
  // One spike outweighs eps at any length, yet all their squares fit float16. Tiny ones leave
  // little but eps.
  const double eps = call.number("eps");
  const double spike = slots.length > 4096 ? 8 : 1;
  const double tiny = eps > 0 ? std::ldexp(1.0, std::ilogb(std::sqrt(eps))) : 1;
  moment_probes(slots, spike, std::max(tiny, tiny_scale(slots.input)), effort, put);
}

// The first output shows the variance, to which a pair of other terms adds, leaving the mean alone.
std::vector<Experiment> normalisation_experiments(const Call& call, Trait trait) {
  if (call.has_input("variance")) return {};
  const Slots slots = plain_row_slots(call);
  if (trait != Trait::narrow_sums) return square_experiments(slots, trait);
  if (slots.length < 3 || is_16_bit(slots.output)) return {};
  return low_bit_experiments(slots, Sign::same_first_value, [&](std::size_t position, double term) {
    position = std::clamp<std::size_t>(position, 2, slots.length - 1);
    return slots.with({{0, 16}, {position - 1, 16 * term}, {position, -16 * term}});
  });
}

std::vector<Axis> normalisation_axes(const Call& call) {
  std::vector<Axis> axes =
      row_axes(call, {"out", "mean", "rstd", "running_mean", "running_variance"});
  for (std::size_t dim = 0; dim < axes.size() && call.has_input("variance"); ++dim) {
    axes[dim].summed = false;
    axes[dim].results = {{"out", dim}};
  }
  return axes;
}

}  // namespace

const Rule kLayerNormRule{problem_of<Normalisation>, normalisation_axes, normalisation_probes,
                          normalisation_experiments};

}  // namespace samebits
