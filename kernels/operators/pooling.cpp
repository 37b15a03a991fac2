// Average pooling, and the gradient of max pooling. A window is summed along each dimension in turn
// and then divided; its gradient is divided first.
#include <algorithm>

#include "kernels/operators/catalog.h"
#include "kernels/operators/separable.h"

namespace samebits::operators {
namespace {

struct Windows {
  AxisMaps maps;
  Dims shape;
  std::vector<double> divisors{1};

  // `window(o)` gives the first and last-but-one input of output o, and how many count.
  template <class Window>
  void add_axis(Index from, Index to, Window window) {
    require(from > 0 && to >= 0, "the input is too small for the window");
    AxisMap& axis = maps.emplace_back(AxisMap{from, to, {}});
    std::vector<double> counts;
    for (Index o = 0; o < to; ++o) {
      const auto [begin, end, count] = window(o);
      for (Index i = begin; i < end; ++i) axis.entries.add(o, i);
      counts.push_back(static_cast<double>(std::max<Index>(count, 1)));
    }
    std::vector<double> products;
    for (const double divisor : divisors) {
      for (const double count : counts) products.push_back(divisor * count);
    }
    divisors = std::move(products);
    append(shape, to);
  }

  Input divisor(Context& c) const {
    if (c.has("divisor_override")) {
      require(c.integer("divisor_override") != 0, "the divisor must not be zero");
      return c.input("divisor_override");
    }
    if (!divisors.empty() && std::ranges::count(divisors, divisors[0]) == std::ssize(divisors))
      return divisors[0];
    return copy_of(c, reshaped(c.upload(divisors), shape));
  }
};

Windows fixed_windows(const Context& c, int space) {
  const Dims lengths = space_of(c.array("self").shape, space);
  const Dims size = c.integers("kernel_size", space);
  const Dims stride = c.integers("stride").size() == 0 ? size : c.integers("stride", space);
  const Dims padding = c.integers("padding", space);
  Windows windows;
  for (int d = 0; d < space; ++d) {
    require(size[d] > 0 && stride[d] > 0 && padding[d] >= 0 && 2 * padding[d] <= size[d],
            "kernel sizes and strides must be positive, and the padding at most half the kernel");
    const Index room =
        lengths[d] + (2 * padding[d]) - size[d] + (c.flag("ceil_mode") ? stride[d] - 1 : 0);
    require(room >= 0, "the input is too small for the window");
    Index count = (room / stride[d]) + 1;
    if ((count - 1) * stride[d] >= lengths[d] + padding[d]) --count;
    const bool counts_padding = c.flag("count_include_pad");
    windows.add_axis(lengths[d], count, [&](Index o) {
      const Index start = (o * stride[d]) - padding[d];
      const Index stop = std::min(start + size[d], lengths[d] + padding[d]);
      const Index begin = std::max<Index>(start, 0);
      const Index end = std::min(stop, lengths[d]);
      return std::array{begin, end, counts_padding ? stop - start : end - begin};
    });
  }
  return windows;
}

Windows adaptive_windows(const Context& c, int space) {
  const Dims lengths = space_of(c.array("self").shape, space);
  const Dims counts = c.has("grad_output") ? space_of(c.array("grad_output").shape, space)
                                           : c.integers("output_size", space);
  Windows windows;
  for (int d = 0; d < space; ++d) {
    windows.add_axis(lengths[d], counts[d], [&](Index o) {
      const Index begin = o * lengths[d] / counts[d];
      const Index end = portable::pieces((o + 1) * lengths[d], counts[d]);
      return std::array{begin, end, end - begin};
    });
  }
  return windows;
}

void give_like_self(Context& c, const Array& result) {
  c.give(with_channels_last(c, result, is_channels_last(c.array("self"))));
}

Kernel averaging(std::string_view name, int space, Windows (*windows_of)(const Context&, int)) {
  const auto run = [=](Context& c) {
    if (!is_floating(c.array("self").storage)) return c.leave_to_library(Reply::Outcome::exact);
    const Windows windows = windows_of(c, space);
    if (c.has("grad_output")) {
      const Array shares = map(c, Formula::divide, {c.reals("grad_output"), windows.divisor(c)});
      return give_like_self(c, apply_maps(c, shares, transposed(windows.maps)));
    }
    const Array sums = apply_maps(c, c.reals("self"), windows.maps);
    map_to(c, sums, Formula::divide, {sums, windows.divisor(c)});
    give_like_self(c, sums);
  };
  return {name, Typing::uniform, run};
}

Array in_order(Context& c, const Array& array, const Order& order) {
  if (has_order(array, order)) return array;
  const Array copy = c.allocate(array.shape, array.storage, order);
  map_to(c, copy, Formula::copy_index, {array});
  return copy;
}

Kernel unpooling(std::string_view name, int space) {
  const auto run = [=](Context& c) {
    const Array& g = c.reals("grad_output");
    const Array& x = c.array("self");
    const Array& indices = c.array("indices");
    const Dims planes = part_of(x.shape, 0, rank_of(x) - space);
    require(g.shape == indices.shape && g.shape == joined(planes, space_of(g.shape, space)) &&
                indices.storage == Storage::int64,
            "the gradient, the indices and the input do not fit");
    const bool last = planes.size() == 2 && is_channels_last(x);
    const Order order = last ? channels_last(rank_of(x)) : row_major(rank_of(x));
    const Array out = c.allocate(x.shape, c.storage(), order);
    map_to(c, out, Formula::copy, {0.0});
    c.device().run(
        portable::Unpool{.in = view_of(in_order(c, g, order)),
                         .out = view_of(out),
                         .places = memory_of(in_order(c, indices, order)).as<std::int64_t>(),
                         .in_length = product_of(space_of(g.shape, space)),
                         .out_length = product_of(space_of(x.shape, space)),
                         .outer = last ? planes[0] : product_of(planes),
                         .inner = last ? planes[1] : 1});
    c.give(out);
  };
  return {name, Typing::uniform, run};
}

}  // namespace

Kernels pooling_kernels() {
  return {
      averaging("avg_pool2d", 2, fixed_windows),
      averaging("avg_pool2d_backward", 2, fixed_windows),
      averaging("avg_pool3d", 3, fixed_windows),
      averaging("avg_pool3d_backward", 3, fixed_windows),
      averaging("adaptive_avg_pool2d", 2, adaptive_windows),
      averaging("_adaptive_avg_pool2d", 2, adaptive_windows),
      averaging("_adaptive_avg_pool2d_backward", 2, adaptive_windows),
      averaging("adaptive_avg_pool3d", 3, adaptive_windows),
      averaging("_adaptive_avg_pool3d", 3, adaptive_windows),
      averaging("_adaptive_avg_pool3d_backward", 3, adaptive_windows),
      unpooling("max_pool2d_with_indices_backward", 2),
      unpooling("max_pool3d_with_indices_backward", 3),
      unpooling("adaptive_max_pool2d_backward", 2),
      unpooling("adaptive_max_pool3d_backward", 3),
  };
}

}  // namespace samebits::operators
