// Z, the sum of exp(x - largest x) over a lane, on which softmax and its relatives rest.
#pragma once

#include <span>

#include "reference/numbers/real.h"
#include "reference/probes/slots.h"
#include "reference/roundoff.h"
#include "reference/rules/function_errors.h"

namespace samebits {

// The largest logit, or zero if that is not finite, so that infinities reach Z unchanged.
double shift_of(std::span<const double> logits);

// Z is at least 1, so a weight below e^-10000 is beyond even MPFR's digits of it.
template <class Real>
Real weight(double logit, double shift) {
  return logit - shift < -1e4 ? Real(0) : exp(Real(logit) - shift);
}

template <class Real>
Real partition(std::span<const double> logits, double shift) {
  Sum<Real> sum;
  for (const double logit : logits) {
    if (!(logit - shift < -1e4)) sum.add(weight<Real>(logit, shift));
  }
  return sum.total();
}

// The relative error of the exponential function at x. Kernels use the fast ones here. An ULP is at
// most 2u.
inline double exp_error(double x, const Roundoff& roundoff) {
  return roundoff.working(2 * std::max(kInnerExpUlps, fast_exp_ulps(std::abs(x))));
}

// The relative error of a weight. Its argument is rounded, and stored if the kernel is made of
// whole-tensor operations. An online softmax's rescalings have arguments that add up to the same
// distance. Kernels built on exp2 may scale the logit and the shift before they subtract.
inline double weight_error(double logit, double shift, const Roundoff& roundoff) {
  const double distance = std::abs(shift - logit);
  const double of_argument = ((roundoff.stored(1) + roundoff.working(2)) * distance) +
                             (roundoff.working(1) * (std::abs(logit) + std::abs(shift)));
  return combined(compounded(of_argument, 1), exp_error(distance, roundoff));
}

// Its absolute error near zero.
double weight_floor(const Roundoff& roundoff);
// Beyond this distance from the shift a weight is below the floor, whatever its relative error.
inline bool is_negligible(double distance) { return !(distance < 800); }

struct PartitionError {
  double z;
  double shift;
  double count;  // of weights that are not negligible
  double relative;
  bool may_overflow;
};

// `weights`, if given, gets each one in plain float64.
PartitionError partition_error(std::span<const double> logits, const Roundoff& roundoff,
                               std::span<double> weights = {});
// The error of the logarithm function itself at z.
double logarithm_error(double z, const Roundoff& roundoff);

class LogBounds {
 public:
  LogBounds(const PartitionError& z, const Roundoff& roundoff);

  // The allowance of log Z + shift, less the logit if there is one.
  [[nodiscard]] Allowance allowance(std::optional<double> logit) const {
    const double offsets = std::abs(shift_) + std::abs(logit.value_or(0));
    Allowance own = shared_;
    if (logit) own.error += of_stored_ * std::abs(shift_ - *logit);
    own.error += of_additions_ * (offsets + logarithm_ + own.error);
    own.drift = drift_ * std::max({1.0, offsets, log_z_});
    return own;
  }

 private:
  double shift_;
  double log_z_;
  double logarithm_;  // the largest that a kernel can have for it
  double of_stored_;
  double of_additions_;
  double drift_;
  Allowance shared_;
};

inline Allowance log_allowance(const PartitionError& z, std::optional<double> logit,
                               const Roundoff& roundoff) {
  return LogBounds(z, roundoff).allowance(logit);
}

void logit_probes(const Slots& logits, Effort effort, const ProbeSink& put);
std::vector<Experiment> logit_experiments(const Slots& logits, Trait trait);

}  // namespace samebits
