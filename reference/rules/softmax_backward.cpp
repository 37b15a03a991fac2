// The backward passes of softmax and log_softmax, where `x` is the forward pass's output.
#include "reference/probes/sums.h"
#include "reference/rules/lane_map.h"
#include "reference/rules/layer_rules.h"
#include "reference/rules/partition.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

// The inputs are not converted: the result may be narrower than they are.
Call unconverted(Call call) {
  call.attributes.erase("output");
  return call;
}

template <class Derived>
class SoftmaxGradient : public LaneMap<Derived> {
 protected:
  Lanes grad_;

 private:
  friend Derived;

  explicit SoftmaxGradient(const Call& call)
      : LaneMap<Derived>(unconverted(call), output_format(call, "x")),
        grad_(unconverted(call), "grad_out") {
    require(call, grad_.shape() == this->x_.shape(), "'grad_out' in the shape of 'x'");
  }
};

// x * (grad_out - sum(grad_out * x))
class SoftmaxBackward : public SoftmaxGradient<SoftmaxBackward> {
 public:
  explicit SoftmaxBackward(const Call& call) : SoftmaxGradient(call) {}

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    const Real total = dot_of<Real>(grad_[lane], x_[lane]);
    for (std::size_t k = 0; k < x_.length(); ++k) {
      out.emplace_back(x_.position(lane, k), (Real(grad_[lane][k]) - total) * x_[lane][k]);
    }
  }

  // Each product may be stored, as CUDA's are, and so may their sum. The result is a difference
  // times x, or a difference of two products: two roundings of each part, of which the first may
  // be stored. The two forms differ on what they make of an infinite gradient.
  template <class Visit>
  void expect(std::size_t lane, const Roundoff& roundoff, const Visit& visit) const {
    const std::span<const double> x = x_[lane];
    const std::span<const double> grad = grad_[lane];
    double total = 0;
    double magnitude = 0;
    double count = 0;
    for (std::size_t k = 0; k < x.size(); ++k) {
      const double product = grad[k] * x[k];
      total += product;
      magnitude += std::abs(product);
      count += product != 0 ? 1 : 0;
    }
    const double relative = combined(roundoff.stored(1), roundoff.summed(count));
    const double underflow = count * (roundoff.stored_eta() + roundoff.summed_eta());
    double of_total = scaled(relative, magnitude + underflow) + underflow;
    of_total += roundoff.stored(1) * (std::abs(total) + of_total);
    const double of_parts = combined(roundoff.stored(1), roundoff.working(1));
    const double floor = (2 * roundoff.stored_eta());
    visit([&](std::size_t k) {
      const double own = std::abs(grad[k]);
      const double weight = std::abs(x[k]);
      return Expected{
          (grad[k] - total) * x[k],
          {.error = (weight * (of_total + (of_parts * (own + std::abs(total) + of_total)))) +
                    (roundoff.flushed_part(x[k]) * (own + magnitude)) + floor,
           .drift = (weight * (roundoff.drift(own + magnitude) + underflow)) + floor,
           .blind = relative >= 1,
           .may_overflow = own + magnitude > roundoff.storage_grid().largest(),
           .undefined = std::isinf(magnitude)}};
    });
  }
};

// grad_out - exp(x) * sum(grad_out)
class LogSoftmaxBackward : public SoftmaxGradient<LogSoftmaxBackward> {
 public:
  explicit LogSoftmaxBackward(const Call& call) : SoftmaxGradient(call) {}

  template <class Real>
  void evaluate(std::size_t lane, Values<Real>& out) const {
    const Real total = sum_of<Real>(grad_[lane]);
    for (std::size_t k = 0; k < x_.length(); ++k) {
      out.emplace_back(x_.position(lane, k),
                       Real(grad_[lane][k]) - (weight<Real>(x_[lane][k], 0) * total));
    }
  }

  // The sum may be stored; then come an exponential, a product and a difference. An exponential
  // that underflows makes NaN of an infinite sum.
  template <class Visit>
  void expect(std::size_t lane, const Roundoff& roundoff, const Visit& visit) const {
    const std::span<const double> x = x_[lane];
    const std::span<const double> grad = grad_[lane];
    const Allowance of_sum = terms_of(grad, roundoff).allowance(roundoff);
    const double sum = sum_of<double>(grad);
    // In float64, `sum` is as far from the truth as the kernel's can be.
    const double total = std::abs(sum) + (2 * of_sum.error);
    const double of_product = combined(roundoff.stored(1), roundoff.working(1));
    const double floor = (total * weight_floor(roundoff)) + roundoff.stored_eta();
    const double of_result = format_ == x_.format() ? roundoff.before_output() : roundoff.stored(1);
    const bool may_overflow = of_sum.may_overflow || total > roundoff.storage_grid().largest();
    visit([&](std::size_t k) {
      const double probability = std::exp(x[k]);
      const double value = grad[k] - (probability * sum);
      const double relative = combined(exp_error(x[k], roundoff), of_product);
      const double error = scaled(of_sum.error + (relative * total), probability) + floor +
                           roundoff.flushed_part(grad[k]);
      return Expected{value,
                      {.error = error + (of_result * (std::abs(value) + error)),
                       .may_overflow = may_overflow,
                       .may_be_nan = std::isinf(sum)}};
    });
  }
};

void softmax_gradient_probes(const Call& call, Effort /*effort*/, const ProbeSink& put) {
  put(lane_slots(call, "grad_out").probe(Pattern::spikes));
}

}  // namespace

const Rule kSoftmaxBackwardRule{problem_of<SoftmaxBackward>, lane_axes, softmax_gradient_probes};
const Rule kLogSoftmaxBackwardRule{problem_of<LogSoftmaxBackward>, lane_axes,
                                   softmax_gradient_probes};

}  // namespace samebits
