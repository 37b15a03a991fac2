// The bindings of reductions, normalisations, softmax and losses, and what they share.
#pragma once

#include "trace/aten/bindings.h"

namespace samebits::aten {

// A tensor as a matrix with one row for each lane.
class LaneView {
 public:
  // The lanes run through `dims`, or through the whole tensor if there are none.
  LaneView(const Tensor& tensor, const Shape& dims);

  // For a tensor of that shape.
  [[nodiscard]] Route rows(Ref ref) const;
  // For a tensor with one element a lane.
  [[nodiscard]] Route each(Ref ref) const { return {std::move(ref), Shape{lanes_}}; }

 private:
  std::vector<std::size_t> order_;
  std::int64_t lanes_ = 1;
  std::int64_t length_ = 1;
};

// The name of the tensor's format. Throws Unsupported unless rules compute in it.
std::string float_name(const Tensor& tensor);
// The rule on the lanes of `input`, which becomes its `x`. `out` must lead to its result.
Check& lane_check(Binder& binder, std::string rule, const Route& input, const Route& out);

// These need no allowance. `running` asks for every prefix of a lane.
void conclude_integer_sums(Binder& binder, const LaneView& lanes, bool running);
void conclude_infinity_norm(Binder& binder, const Route& input, const Route& out, bool largest);

void add_reduction_bindings(Bindings& bindings);
void add_extreme_bindings(Bindings& bindings);
void add_normalisation_bindings(Bindings& bindings);
void add_loss_bindings(Bindings& bindings);

}  // namespace samebits::aten
