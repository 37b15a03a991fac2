// apply_mask: dropout's arithmetic, forward or backward, once its mask is known.
#include "reference/probes/elementwise.h"
#include "reference/rules/elementwise.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

// x / (1 - p) where `mask` is set, and zero elsewhere.
class ApplyMask : public Elementwise<ApplyMask> {
 public:
  explicit ApplyMask(const Call& call)
      : Elementwise(call),
        mask_(values_like(call, "mask", Format::uint8, shape_)),
        p_(call.number("p")) {
    require(call, p_ >= 0 && p_ <= 1, "p between 0 and 1");
  }

  template <class Real>
  [[nodiscard]] Real value(std::size_t i) const {
    return mask_[i] != 0 ? Real(x_[i]) / (Real(1) - p_) : Real(0);
  }

  // The scale comes from p rounded to the working format, a difference and a reciprocal, and may
  // be stored. Dropping by multiplication turns an infinity or NaN into NaN.
  [[nodiscard]] Allowance allowance(std::size_t i, double truth, const Roundoff& roundoff) const {
    if (mask_[i] == 0) return {.may_be_nan = !std::isfinite(x_[i])};
    const double flushed = roundoff.flushed_part(x_[i]) > 0 ? std::abs(truth) : 0;
    if (p_ == 0) return {.error = flushed};
    const double of_keep = combined(roundoff.working(1) * p_ / (1 - p_), roundoff.working(1));
    const double relative = combined(of_reciprocal(of_keep), roundoff.working(1),
                                     roundoff.stored(1), roundoff.before_output());
    return {.error = (relative * std::abs(truth)) + flushed + roundoff.eta()};
  }

 private:
  std::vector<double> mask_;
  double p_;
};

}  // namespace

const Rule kApplyMaskRule{problem_of<ApplyMask>, elementwise_axes, signed_probes};

}  // namespace samebits
