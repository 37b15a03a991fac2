// softmax, logsumexp and log_softmax.
#include <vector>

#include "reference/rules/lane_map.h"
#include "reference/rules/partition.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

// With the flag `safe`, a lane that is all -inf gives zeros in place of NaN.
class Softmax : public LaneMap<Softmax> {
 public:
  explicit Softmax(const Call& call)
      : LaneMap(call, output_format(call, "x")), safe_(call.flag("safe")) {}

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    const double shift = shift_of(x_[lane]);
    Sum<Real> sum;
    for (std::size_t k = 0; k < x_.length(); ++k) {
      out.emplace_back(x_.position(lane, k), weight<Real>(x_[lane][k], shift));
      sum.add(out.back().second);
    }
    // As in PyTorch, a logit of +inf makes its whole lane NaN: z - z is NaN then, and else zero.
    const Real z = sum.total();
    const double poison = to_double(z) - to_double(z);
    if (is_shut(lane)) return;
    for (auto& [index, value] : out) value = (value / z) + poison;
  }

  // A stored weight, times the reciprocal of Z: two more roundings. Or exp(x - logsumexp), whose
  // argument is off by the logarithm's error and the rounding of its sum with the shift.
  template <class Visit>
  void expect(std::size_t lane, const Roundoff& roundoff, const Visit& visit) const {
    if (is_shut(lane)) {
      visit([](std::size_t) { return Expected{}; });
      return;
    }
    const std::span<const double> x = x_[lane];
    std::vector<double> weights(x.size());
    const PartitionError z = partition_error(x, roundoff, weights);
    const double floor = weight_floor(roundoff);
    const double by_logarithm =
        std::expm1(logarithm_error(z.z, roundoff) +
                   (roundoff.working(4) * (std::abs(z.shift) + std::log(z.z))));
    const double shared =
        combined(of_reciprocal(z.relative), roundoff.stored(1), roundoff.working(2), by_logarithm);
    const double scale = std::isinf(z.z) ? std::nan("") : 1 / z.z;
    visit([&](std::size_t k) {
      const double own = is_negligible(z.shift - x[k]) ? 0 : weight_error(x[k], z.shift, roundoff);
      const double probability = weights[k] * scale;
      return Expected{probability,
                      {.error = scaled(combined(own, shared), probability) + floor,
                       .drift = roundoff.drift(probability) + floor,
                       .blind = shared >= 1,
                       .never_negative = true}};
    });
  }

 private:
  [[nodiscard]] bool is_shut(std::size_t lane) const {
    return safe_ && std::ranges::all_of(x_[lane], [](double x) { return x == -kUnbounded; });
  }

  bool safe_;
};

class LogSumExp : public LaneFormula {
 public:
  using LaneFormula::LaneFormula;

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"out", x_.format(), x_.reduced()}};
  }

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    const double shift = shift_of(x_[lane]);
    out.emplace_back(lane, log(partition<Real>(x_[lane], shift)) + shift);
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> /*truths*/,
             std::span<Allowance> out) const {
    const Roundoff roundoff(x_.format(), arithmetic);
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      out[lane] = log_allowance(partition_error(x_[lane], roundoff), std::nullopt, roundoff);
    }
  }
};

// The result does not change if all logits move alike. With the flag `shift_invariant`, its drift
// is measured against itself, so that a kernel must not lose half of its digits to large logits.
class LogSoftmax : public LaneMap<LogSoftmax> {
 public:
  explicit LogSoftmax(const Call& call)
      : LaneMap(call, output_format(call, "x")), invariant_(call.flag("shift_invariant")) {}

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    const double shift = shift_of(x_[lane]);
    const Real logarithm = log(partition<Real>(x_[lane], shift));
    for (std::size_t k = 0; k < x_.length(); ++k) {
      out.emplace_back(x_.position(lane, k), Real(x_[lane][k]) - shift - logarithm);
    }
  }

  // A logit of +inf leaves the others -inf, or NaN where it is itself the shift.
  template <class Visit>
  void expect(std::size_t lane, const Roundoff& roundoff, const Visit& visit) const {
    const std::span<const double> x = x_[lane];
    const PartitionError z = partition_error(x, roundoff);
    const LogBounds bounds(z, roundoff);
    const double logarithm = std::log(z.z);
    visit([&](std::size_t k) {
      Expected expected{x[k] - z.shift - logarithm, bounds.allowance(x[k])};
      expected.allowance.may_be_nan = std::isinf(z.z);
      if (invariant_) expected.allowance.drift = roundoff.drift(std::max(1.0, -expected.value));
      return expected;
    });
  }

 private:
  bool invariant_;
};

void softmax_probes(const Call& call, Effort effort, const ProbeSink& put) {
  logit_probes(lane_slots(call, "x"), effort, put);
}

std::vector<Experiment> softmax_experiments(const Call& call, Trait trait) {
  return logit_experiments(lane_slots(call, "x"), trait);
}

}  // namespace

const Rule kSoftmaxRule{problem_of<Softmax>, lane_axes, softmax_probes, softmax_experiments};
const Rule kLogSumExpRule{problem_of<LogSumExp>, lane_axes, softmax_probes, softmax_experiments};
const Rule kLogSoftmaxRule{problem_of<LogSoftmax>, lane_axes, softmax_probes, softmax_experiments};

}  // namespace samebits
