// Convolution in one to three dimensions, as matrix products over views of a zero-padded input.
//
//   the result              sums over (input channel, tap)
//   the input's gradient    sums over (output channel, the taps that reach that element)
//   the weight's gradient   sums over (image, output position)
//
// each in row-major order. A transposed convolution exchanges the first two.
#include <numeric>

#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

using portable::Matmul;
using portable::Matrices;
using portable::Walk;

// Of the convolution that is not transposed. Arrays are images x channels x space.
class Convolution {
 public:
  explicit Convolution(Context& c)
      : c_(c),
        weight_(c.reals("weight")),
        space_(checked_space(weight_, c.reals("input"))),
        stride_(c.integers("stride", space_)),
        padding_(c.integers("padding", space_)),
        dilation_(c.integers("dilation", space_)),
        groups_(c.integer("groups")),
        transposed_(c.flag("transposed")) {
    for (int d = 0; d < space_; ++d) {
      require(stride_[d] > 0 && dilation_[d] > 0 && padding_[d] >= 0 && weight_.shape[2 + d] > 0,
              "strides, dilations and kernel sizes must be positive, and padding not negative");
    }
    const Index channels = c.array("input").shape[1];
    require(groups_ > 0 && weight_.shape[0] % groups_ == 0 &&
                channels == (transposed_ ? weight_.shape[0] : weight_.shape[1] * groups_),
            "a weight of size {} in {} groups does not fit an input with {} channels",
            text_of(weight_.shape), groups_, channels);
  }

  [[nodiscard]] Dims result_shape() const {
    Dims shape = c_.array("input").shape;
    shape[1] = transposed_ ? weight_.shape[1] * groups_ : weight_.shape[0];
    const Dims extra = transposed_ ? c_.integers("output_padding", space_) : Dims{};
    for (int d = 0; d < space_; ++d) {
      const Index reach = (dilation_[d] * (weight_.shape[2 + d] - 1)) + 1;
      const Index room = shape[2 + d] + (2 * padding_[d]) - reach;
      require(!transposed_ || (extra[d] >= 0 && extra[d] < std::max(stride_[d], dilation_[d])),
              "the output padding must be smaller than the stride or the dilation");
      shape[2 + d] = transposed_
                         ? ((shape[2 + d] - 1) * stride_[d]) - (2 * padding_[d]) + reach + extra[d]
                         : (room + stride_[d]) / stride_[d];
      require(shape[2 + d] > 0, "the input of size {} is too small for the kernel",
              text_of(c_.array("input").shape));
    }
    return shape;
  }

  Array result(const Array& x) {
    return transposed_ ? spread(x, result_shape()) : gather(x, result_shape());
  }
  Array input_gradient(const Array& g, const Dims& shape) {
    return transposed_ ? gather(g, shape) : spread(g, shape);
  }

  Array weight_gradient(const Array& g, const Array& x) {
    const Array& small = transposed_ ? x : g;
    const Array out = c_.allocate(weight_.shape);
    c_.device().run(Matmul{by_channel(dense(c_, small)),
                           patches(transposed_ ? g : x, small.shape).transposed(), filters(out)});
    return out;
  }

 private:
  // The positions i0, i0 + stride, ... of one dimension, and the taps that reach them.
  struct Phase {
    Index positions = 0;
    Index first_tap = 0;
    Index tap_step = 1;
    Index taps = 0;
    Index first_source = 0;  // of the first position, by the first tap
    Index source_step = 0;   // from tap to tap
  };

  static int checked_space(const Array& weight, const Array& x) {
    require(rank_of(weight) >= 3 && rank_of(weight) <= 5 && rank_of(x) == rank_of(weight),
            "a weight of size {} does not fit an input of size {}", text_of(weight.shape),
            text_of(x.shape));
    return rank_of(weight) - 2;
  }

  Array padded(const Array& x, const Dims& before, const Dims& after) {
    Dims shape = x.shape;
    for (int d = 0; d < space_; ++d) shape[2 + d] += before[d] + after[d];
    if (shape == x.shape) return dense(c_, x);
    const Array out = filled(c_, shape, 0);
    Array inside = out;
    for (int d = 0; d < space_; ++d) inside = narrowed(inside, 2 + d, before[d], x.shape[2 + d]);
    map_to(c_, inside, Formula::copy, {x});
    return out;
  }

  // For each group: channels x (image, position).
  [[nodiscard]] Matrices by_channel(const Array& images) const {
    const Array grouped = split(images, 1, groups_);
    Matrices matrices{memory_of(grouped), walk_of(grouped, 1, 2), walk_of(grouped, 2, 3),
                      walk_of(grouped, 3, 3 + space_)};
    extend(matrices.columns, grouped, 0, 1);
    return matrices;
  }

  // For each group: output channels x (input channel, tap).
  [[nodiscard]] Matrices filters(const Array& weight) const {
    const Array grouped = split(weight, 0, groups_);
    return {memory_of(grouped), walk_of(grouped, 0, 1), walk_of(grouped, 1, 2),
            walk_of(grouped, 2, 3 + space_)};
  }

  // For each group: (channel, tap) x (image, position). `taps` and `positions` are views of one
  // array, whose spatial dimensions step from tap to tap, and from position to position.
  [[nodiscard]] Matrices windows(const Array& taps, const Array& positions) const {
    Matrices matrices = by_channel(positions);
    matrices.rows = walk_of(split(taps, 1, groups_), 2, 3 + space_);
    return matrices;
  }

  Matrices patches(const Array& x, const Dims& result) {
    Array taps = padded(x, padding_, padding_);
    Array positions = taps;
    for (int d = 0; d < space_; ++d) {
      taps.shape[2 + d] = weight_.shape[2 + d];
      taps.strides[2 + d] *= dilation_[d];
      positions.shape[2 + d] = result[2 + d];
      positions.strides[2 + d] *= stride_[d];
    }
    return windows(taps, positions);
  }

  Array gather(const Array& x, const Dims& shape) {
    const Array out = c_.allocate(shape);
    c_.device().run(Matmul{filters(dense(c_, weight_)), patches(x, shape), by_channel(out)});
    return out;
  }

  [[nodiscard]] Phase phase_of(int d, Index start, Index length) const {
    const Index size = weight_.shape[2 + d];
    Phase phase{.positions = portable::pieces(length - start, stride_[d]),
                .tap_step = stride_[d] / std::gcd(stride_[d], dilation_[d])};
    const auto reach = [&] { return start + padding_[d] - (phase.first_tap * dilation_[d]); };
    while (phase.first_tap < size && reach() % stride_[d] != 0) ++phase.first_tap;
    phase.taps = portable::pieces(size - phase.first_tap, phase.tap_step);
    if (phase.taps > 0) phase.first_source = reach() / stride_[d];
    phase.source_step = -phase.tap_step * dilation_[d] / stride_[d];
    return phase;
  }

  // One product for each phase, so that no tap meets the gaps that a stride leaves.
  Array spread(const Array& g, const Dims& shape) {
    Dims before = padding_;
    Dims after = padding_;
    Dims phases = stride_;
    for (int d = 0; d < space_; ++d) {
      before[d] = std::max<Index>((dilation_[d] * (weight_.shape[2 + d] - 1)) - padding_[d], 0) /
                  stride_[d];
      after[d] =
          std::max<Index>(((shape[2 + d] - 1 + padding_[d]) / stride_[d]) + 1 - g.shape[2 + d], 0);
      phases[d] = std::min(stride_[d], shape[2 + d]);
    }
    const Array sources = padded(g, before, after);
    const Array out = c_.allocate(shape);
    for (Index number = 0; number < product_of(phases); ++number) {
      Array part = out;
      Array positions = sources;
      Array taps = sources;
      Array weight = weight_;
      Index rest = number;
      for (int d = 0; d < space_; rest /= phases[d++]) {
        const Phase phase = phase_of(d, rest % phases[d], shape[2 + d]);
        part = narrowed(part, 2 + d, rest % phases[d], phase.positions);
        part.strides[2 + d] *= stride_[d];
        positions = narrowed(positions, 2 + d, before[d] + phase.first_source, phase.positions);
        taps.shape[2 + d] = phase.taps;
        taps.strides[2 + d] *= phase.source_step;
        weight = narrowed(weight, 2 + d, phase.first_tap, phase.taps);
        weight.strides[2 + d] *= phase.tap_step;
      }
      c_.device().run(Matmul{turned_filters(weight), windows(taps, positions), by_channel(part)});
    }
    return out;
  }

  // For each group: input channels x (output channel, tap). A copy, since it is read many times.
  Matrices turned_filters(const Array& weight) {
    Array grouped = split(weight, 0, groups_);
    std::swap(grouped.shape[1], grouped.shape[2]);
    std::swap(grouped.strides[1], grouped.strides[2]);
    const Array copy = copy_of(c_, grouped);
    return filters(
        reshaped(copy, joined(dims_of({groups_ * copy.shape[1]}), part_of(copy.shape, 2))));
  }

  Context& c_;
  const Array& weight_;
  int space_;
  Dims stride_;
  Dims padding_;
  Dims dilation_;
  Index groups_;
  bool transposed_;
};

bool wants_channels_last(const Context& c) {
  return is_channels_last(c.array("input")) || is_channels_last(c.array("weight"));
}

void convolve(Context& c) {
  const Array out = Convolution(c).result(c.array("input"));
  if (c.has("bias")) {
    const Array& bias = c.reals("bias");
    require(bias.shape == dims_of({out.shape[1]}), "the bias must have the size [{}]",
            out.shape[1]);
    map_to(c, out, Formula::add, {out, padded_with_ones(bias, 0, rank_of(out) - 2), 1.0});
  }
  c.give(with_channels_last(c, out, wants_channels_last(c)));
}

void convolve_backward(Context& c) {
  Convolution convolution(c);
  const Array& x = c.array("input");
  const Array& g = c.reals("grad_output");
  require(g.shape == convolution.result_shape(), "the gradient must have the size of the result");
  const Dims wanted = c.integers("output_mask", 3);
  const bool last = wants_channels_last(c);
  c.give(wanted[0] != 0 ? with_channels_last(c, convolution.input_gradient(g, x.shape), last)
                        : Array{});
  c.give(wanted[1] != 0 ? with_channels_last(c, convolution.weight_gradient(g, x), last) : Array{});
  c.give(wanted[2] != 0
             ? reshaped(reduce(c, g, {axes_between(0, rank_of(g)).reset(1)}), dims_of({g.shape[1]}))
             : Array{});
}

}  // namespace

Kernels convolution_kernels() {
  return {{"convolution", Typing::uniform, convolve},
          {"_convolution", Typing::uniform, convolve},
          {"convolution_backward", Typing::uniform, convolve_backward}};
}

}  // namespace samebits::operators
