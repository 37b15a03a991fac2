// What the forward and backward passes of layer, RMS, batch, group and instance norm share. Each
// normalises the rows of `x` (rows.h). Flags:
//
//   uncentred  the mean is taken to be zero, as in RMS norm
//   stepwise   the kernel may be a chain of operations that each round to the format of `x`, and
//              may use its statistics as it saved them. PyTorch's batch norm can be.
#pragma once

#include "reference/formula.h"
#include "reference/roundoff.h"
#include "reference/rules/rows.h"

namespace samebits {

// How far 1 / sqrt(v) can move, relatively, if v moves by r; and 2.5 ULP (5u) for the function.
inline double rstd_error(double r, const Roundoff& roundoff) {
  return combined(r < 1 ? r / (std::sqrt(1 - r) + 1 - r) : kUnbounded, roundoff.working(5));
}

class NormalisedRows {
 public:
  [[nodiscard]] std::size_t lanes() const { return x_.count(); }
  [[nodiscard]] std::size_t lane_length() const { return x_.length(); }

 protected:
  explicit NormalisedRows(const Call& call)
      : x_(call, "x"),
        shape_(call.input("x").shape()),
        storage_(call.input("x").format()),
        format_(output_format(call, "x")),
        variance_(value_of_each_row(call, "variance")),
        eps_(call.number("eps", 0)),
        centred_(call.operation != "rms_norm" && !call.flag("uncentred")),
        stepwise_(call.flag("stepwise") && is_16_bit(storage_)) {
    require(call, std::ranges::count(kFloatFormats, storage_) > 0, "'x' in a format of floats");
    require(call, eps_ >= 0, "an eps that is not negative");
  }

  [[nodiscard]] double length() const { return static_cast<double>(x_.length()); }
  [[nodiscard]] std::size_t place(std::size_t row, std::size_t j) const {
    return (row * x_.length()) + j;
  }
  // The relative error of `count` steps that a stepwise kernel stores.
  [[nodiscard]] double steps(double count, const Roundoff& roundoff) const {
    return stepwise_ ? roundoff.stored(count) : 0;
  }

  // With the input `variance`, as in evaluation, the statistics do not depend on `x`.
  [[nodiscard]] bool is_fixed() const { return !variance_.empty(); }
  template <class Real>
  [[nodiscard]] Real fixed_rstd(std::size_t row) const {
    return Real(1) / sqrt(Real(variance_[row]) + eps_);
  }
  // Eps and its sum with the variance are rounded. The sum, its root and the reciprocal are steps.
  [[nodiscard]] double fixed_rstd_error(std::size_t row, const Roundoff& roundoff) const {
    const double underflow = stepwise_ ? roundoff.stored_eta() / (variance_[row] + eps_) : 0;
    const double r = combined(roundoff.working(2), steps(1, roundoff), underflow);
    return combined(rstd_error(r, roundoff), steps(2, roundoff));
  }

  Rows x_;
  Shape shape_;
  Format storage_;  // of `x`, which sets the precision that is promised
  Format format_;   // of the result
  std::vector<double> variance_;
  double eps_;
  bool centred_;
  bool stepwise_;
};

}  // namespace samebits
