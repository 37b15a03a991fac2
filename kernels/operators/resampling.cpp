// Interpolation, and the gradients of padding and unfolding: each a map for every axis.
#include <algorithm>
#include <cmath>

#include "kernels/operators/catalog.h"
#include "kernels/operators/separable.h"

namespace samebits::operators {
namespace {

struct Resizing {
  Index from = 0;
  Index to = 0;
  double step = 0;  // inputs for each output
  bool corners = false;

  // Where an output's centre lies among the inputs.
  [[nodiscard]] double source_of(Index o) const {
    if (!corners) return (step * (static_cast<double>(o) + 0.5)) - 0.5;
    return to > 1 ? static_cast<double>(o * (from - 1)) / static_cast<double>(to - 1) : 0;
  }
  [[nodiscard]] Index within(double place) const {
    return std::clamp<Index>(static_cast<Index>(place), 0, from - 1);
  }
};

using Interpolation = void (*)(const Resizing&, Index o, Entries&);

// In float32, as PyTorch decides it.
void nearest(const Resizing& axis, Index o, Entries& entries) {
  const float place = static_cast<float>(o) * static_cast<float>(axis.step);
  entries.add(o, axis.to == axis.from || axis.to == 2 * axis.from ? o * axis.from / axis.to
                                                                  : axis.within(place));
}

void nearest_centre(const Resizing& axis, Index o, Entries& entries) {
  entries.add(o, axis.within((static_cast<float>(o) + 0.5F) * static_cast<float>(axis.step)));
}

void linear(const Resizing& axis, Index o, Entries& entries) {
  const double source =
      axis.to == axis.from ? static_cast<double>(o) : std::max(axis.source_of(o), 0.0);
  const Index left = axis.within(source);
  const double right_share = std::min(source - static_cast<double>(left), 1.0);
  entries.add(o, left, 1 - right_share);
  entries.add(o, std::min(left + 1, axis.from - 1), right_share);
}

// Keys' kernel, at a distance x.
double keys_weight(double x, double a) {
  if (x >= 2) return 0;
  return x <= 1 ? ((((a + 2) * x) - (a + 3)) * x * x) + 1
                : (((((a * x) - (5 * a)) * x) + (8 * a)) * x) - (4 * a);
}

void cubic(const Resizing& axis, Index o, Entries& entries) {
  const double source = axis.source_of(o);
  for (int tap = -1; tap <= 2; ++tap) {
    const double place = std::floor(source) + tap;
    entries.add(o, axis.within(place), keys_weight(std::abs(source - place), -0.75));
  }
}

// When shrinking, the filter widens with the step. Its weights are scaled to add up to 1.
template <bool kCubic>
void antialiased(const Resizing& axis, Index o, Entries& entries) {
  const double between_corners =
      axis.to > 1 ? static_cast<double>(axis.from - 1) / static_cast<double>(axis.to - 1) : 0;
  const double step = axis.corners ? between_corners : axis.step;
  const double width = std::max(step, 1.0);
  const double centre = step * (static_cast<double>(o) + 0.5);
  const double reach = kCubic ? 2 * width : width;
  const std::size_t first = entries.weights.size();
  double total = 0;
  for (Index i = axis.within(centre - reach + 0.5); i <= axis.within(centre + reach - 0.5); ++i) {
    const double x = std::abs(static_cast<double>(i) + 0.5 - centre) / width;
    entries.add(o, i, kCubic ? keys_weight(x, -0.5) : std::max(1 - x, 0.0));
    total += entries.weights.back();
  }
  for (double& weight : std::span(entries.weights).subspan(first)) weight /= total;
}

// PyTorch's kernels for bytes go by the instruction set. These round once, halves upwards.
Array in_bytes(Context& c, const Array& x) {
  const Array out = c.allocate(x.shape, Storage::uint8);
  map_to(c, out, Formula::clamp, {map(c, Formula::add, {x, 0.5, 1.0}), 0.0, 255.0});
  return out;
}

Kernel interpolating(std::string_view name, int space, Interpolation interpolation) {
  const auto run = [=](Context& c) {
    const bool backward = c.has("grad_output");
    const Array& x = c.array(backward ? "grad_output" : "self");
    const bool of_bytes = x.storage == Storage::uint8;
    if (!of_bytes && !settle_format(c, Typing::uniform))
      return c.leave_to_library(Reply::Outcome::exact);
    const Dims from = space_of(backward ? c.integers("input_size") : x.shape, space);
    const Dims to = c.integers("output_size", space);
    constexpr std::array kScales{"scales_d", "scales_h", "scales_w"};
    AxisMaps maps;
    for (int d = 0; d < space; ++d) {
      require(from[d] > 0 && to[d] > 0, "the input and output sizes must be positive");
      const double scale = c.real_or(
          space == 1 ? "scales" : kScales.at(kScales.size() - static_cast<std::size_t>(space - d)),
          0);
      const Resizing axis{
          from[d], to[d],
          scale > 0 ? 1 / scale : static_cast<double>(from[d]) / static_cast<double>(to[d]),
          c.flag("align_corners")};
      maps.push_back({from[d], to[d], {}});
      for (Index o = 0; o < to[d]; ++o) interpolation(axis, o, maps.back().entries);
    }
    const Array out = apply_maps(c, x, backward ? transposed(maps) : maps);
    c.give(with_channels_last(c, of_bytes ? in_bytes(c, out) : out, is_channels_last(x)));
  };
  return {name, Typing::own, run};
}

Kernel unpadding(std::string_view name, int space, bool reflects) {
  const auto run = [=](Context& c) {
    const Dims lengths = space_of(c.array("self").shape, space);
    const Dims padding = c.integers("padding", 2 * space);
    AxisMaps maps;
    for (int d = 0; d < space; ++d) {
      const int pair = 2 * (space - 1 - d);
      const Index last = lengths[d] - 1;
      require(last >= 0, "there is nothing to pad");
      AxisMap& axis = maps.emplace_back(
          AxisMap{lengths[d] + padding[pair] + padding[pair + 1], lengths[d], {}});
      for (Index o = 0; o < axis.from; ++o) {
        const Index place = o - padding[pair];
        axis.entries.add(
            std::clamp<Index>(reflects ? last - std::abs(last - std::abs(place)) : place, 0, last),
            o);
      }
    }
    c.give(apply_maps(c, c.reals("grad_output"), maps));
  };
  return {name, Typing::uniform, run};
}

// Joins dimensions `dim` and the next, which count two ways of moving along one axis.
Array overlapped(Context& c, const Array& x, int dim, Index length, const Dims& steps,
                 Index start) {
  Entries entries;
  for (Index i = 0; i < x.shape[dim] * x.shape[dim + 1]; ++i) {
    const Index place =
        start + (i / x.shape[dim + 1] * steps[0]) + (i % x.shape[dim + 1] * steps[1]);
    if (place >= 0 && place < length) entries.add(place, i);
  }
  Dims shape = joined(part_of(x.shape, 0, dim), part_of(x.shape, dim + 1));
  shape[dim] *= x.shape[dim];
  return mixed(c, reshaped(dense(c, x), shape), dim, length, entries);
}

void unfold_backward(Context& c) {
  const Dims shape = c.integers("input_sizes");
  const Array& g = c.reals("grad_in");
  if (shape.size() == 0) return c.give(sum_of_all(c, g));
  const int dim = dimension_in(c.integer("dim"), shape.size());
  require(rank_of(g) == shape.size() + 1,
          "the gradient must have one dimension more than the input");
  Dims order;
  for (int d = 0; d < shape.size(); ++d)
    order = joined(order, d == dim ? dims_of({d, shape.size()}) : dims_of({d}));
  c.give(overlapped(c, permuted(g, order), dim, shape[dim], dims_of({c.integer("step"), 1}), 0));
}

void fold(Context& c) {
  const Array columns = dense(c, c.reals("self"));
  const Dims size = c.integers("output_size", 2);
  const Dims taps = c.integers("kernel_size", 2);
  const Dims dilation = c.integers("dilation", 2);
  const Dims padding = c.integers("padding", 2);
  const Dims stride = c.integers("stride", 2);
  const int rank = rank_of(columns);
  require(rank == 2 || rank == 3, "expected 2 or 3 dimensions, but got {}", rank);
  Dims windows = size;
  for (int d = 0; d < 2; ++d) {
    require(taps[d] > 0 && dilation[d] > 0 && stride[d] > 0,
            "kernel sizes, dilations and strides must be positive");
    windows[d] =
        (size[d] + (2 * padding[d]) - (dilation[d] * (taps[d] - 1)) - 1 + stride[d]) / stride[d];
  }
  require(windows[0] > 0 && product_of(windows) == columns.shape[rank - 1],
          "the input's last dimension must count the windows, {}", text_of(windows));
  Dims planes = part_of(columns.shape, 0, rank - 1);
  planes[rank - 2] /= product_of(taps);
  Array x =
      permuted(reshaped(columns, joined(joined(dims_of({product_of(planes)}), taps), windows)),
               dims_of({0, 1, 3, 2, 4}));
  for (int d = 0; d < 2; ++d)
    x = overlapped(c, x, 1 + d, size[d], dims_of({dilation[d], stride[d]}), -padding[d]);
  c.give(reshaped(x, joined(planes, size)));
}

}  // namespace

Kernels resampling_kernels() {
  return {
      interpolating("upsample_nearest1d", 1, nearest),
      interpolating("upsample_nearest1d_backward", 1, nearest),
      interpolating("upsample_nearest2d", 2, nearest),
      interpolating("upsample_nearest2d_backward", 2, nearest),
      interpolating("upsample_nearest3d", 3, nearest),
      interpolating("upsample_nearest3d_backward", 3, nearest),
      interpolating("_upsample_nearest_exact1d", 1, nearest_centre),
      interpolating("_upsample_nearest_exact1d_backward", 1, nearest_centre),
      interpolating("_upsample_nearest_exact2d", 2, nearest_centre),
      interpolating("_upsample_nearest_exact2d_backward", 2, nearest_centre),
      interpolating("_upsample_nearest_exact3d", 3, nearest_centre),
      interpolating("_upsample_nearest_exact3d_backward", 3, nearest_centre),
      interpolating("upsample_linear1d", 1, linear),
      interpolating("upsample_linear1d_backward", 1, linear),
      interpolating("upsample_bilinear2d", 2, linear),
      interpolating("upsample_bilinear2d_backward", 2, linear),
      interpolating("upsample_trilinear3d", 3, linear),
      interpolating("upsample_trilinear3d_backward", 3, linear),
      interpolating("upsample_bicubic2d", 2, cubic),
      interpolating("upsample_bicubic2d_backward", 2, cubic),
      interpolating("_upsample_bilinear2d_aa", 2, antialiased<false>),
      interpolating("_upsample_bilinear2d_aa_backward", 2, antialiased<false>),
      interpolating("_upsample_bicubic2d_aa", 2, antialiased<true>),
      interpolating("_upsample_bicubic2d_aa_backward", 2, antialiased<true>),
      unpadding("reflection_pad1d_backward", 1, true),
      unpadding("reflection_pad2d_backward", 2, true),
      unpadding("reflection_pad3d_backward", 3, true),
      unpadding("replication_pad1d_backward", 1, false),
      unpadding("replication_pad2d_backward", 2, false),
      unpadding("replication_pad3d_backward", 3, false),
      {"unfold_backward", Typing::uniform, unfold_backward},
      {"col2im", Typing::uniform, fold},
  };
}

}  // namespace samebits::operators
