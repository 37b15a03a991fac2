// Max and average pooling, with fixed and adaptive windows.
#include "reference/rules/pooling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/views.h"
#include "trace/aten/bindings.h"
#include "verdict/element.h"

namespace samebits::aten {
namespace {

// Batch, channel, depth, height and width of a tensor that is pooled in its last `dims`.
Shape pooled_shape(const Tensor& tensor, std::size_t dims) {
  if (tensor.rank() != dims + 1 && tensor.rank() != dims + 2) throw Unsupported("another rank");
  Shape shape = tensor.shape();
  if (shape.size() == dims + 1) shape.insert(shape.begin(), 1);
  shape.insert(shape.begin() + 2, 3 - dims, 1);
  return shape;
}

// `pooled` is a tensor with one element for each window.
Slidings slidings_of(const Binder& binder, std::size_t dims, const Tensor& pooled) {
  if (pooled.size() == 0) throw Unsupported("there is nothing to pool");
  const Shape image = pooled_shape(binder.tensor("self"), dims);
  Slidings slidings;
  for (std::size_t n = 0; n < dims; ++n) {
    const auto along = [&](const char* name, std::int64_t fallback) {
      const Shape given = binder.integers(name);
      return given.empty() ? fallback : given[std::min(n, given.size() - 1)];
    };
    const std::size_t dim = 3 - dims + n;
    const std::int64_t kernel = along("kernel_size", 1);
    const std::int64_t count = along("output_size", pooled_shape(pooled, dims)[dim + 2]);
    slidings[dim] = {.extent = image[dim + 2],
                     .kernel = kernel,
                     .stride = along("stride", kernel),
                     .padding = along("padding", 0),
                     .dilation = along("dilation", 1),
                     .ceil = binder.flag("ceil_mode") ? 1 : 0,
                     .adaptive = binder.has("kernel_size") ? 0 : count};
  }
  return slidings;
}

Bind average_pooling(std::size_t dims, bool backward) {
  return [=](Binder& binder) {
    const char* argument = backward ? "grad_output" : "self";
    const Tensor& in = binder.tensor(argument);
    const Tensor& out = binder.result_tensor(binder.result());
    if (!is_float(in.format())) throw Unsupported("the operands are integers");
    const Slidings slidings = slidings_of(binder, dims, backward ? in : out);
    Check& check = binder.check(backward ? "avg_pool_backward" : "avg_pool");
    check.input(backward ? "grad" : "x", {argument, pooled_shape(in, dims)})
        .output("out", {binder.result(), pooled_shape(out, dims)})
        .attribute("count_padding", binder.number("count_include_pad", 0))
        .attribute("divisor", binder.number("divisor_override", 0));
    set_slidings(check.call, slidings);
  };
}

Bind max_pooling_backward(std::size_t dims) {
  return [=](Binder& binder) {
    const auto by_channel = [&](const Tensor& tensor) {
      const Shape shape = pooled_shape(tensor, dims);
      return Shape{shape[0], shape[1], shape[2] * shape[3] * shape[4]};
    };
    const Tensor& grad = binder.tensor("grad_output");
    if (!is_float(grad.format()) || grad.size() == 0) throw Unsupported("there are no floats");
    const Shape result = by_channel(binder.result_tensor(binder.result()));
    binder.check("max_pool_backward")
        .input("grad", {"grad_output", by_channel(grad)})
        .input("index", {"indices", by_channel(grad)})
        .output("out", {binder.result(), result})
        .attribute("size", static_cast<double>(result[2]));
  };
}

// One channel of the input, and of what max pooling made of it.
struct PooledChannel {
  std::vector<double> image;
  std::vector<double> values;
  std::vector<double> indices;  // empty if the operator gives none
};

class Maxima {
 public:
  Maxima(const Binder& binder, std::size_t dims) : binder_(binder), dims_(dims) {
    const Slidings slidings = slidings_of(binder, dims, binder.result_tensor(binder.result()));
    for (std::size_t dim = 0; dim < 3; ++dim) windows_[dim] = slidings[dim].windows();
    height_ = static_cast<std::size_t>(slidings[1].extent);
    width_ = static_cast<std::size_t>(slidings[2].extent);
  }

  // A maximum is exact. A NaN in the window wins, and of equal values any index will do.
  [[nodiscard]] Judgement judgement() const {
    const Tensor image = five_dimensional(binder_.tensor("self"));
    const Tensor values = five_dimensional(binder_.result_tensor(binder_.result()));
    const Shape shape{image.shape()[0], image.shape()[1], std::ssize(windows_[0]),
                      std::ssize(windows_[1]), std::ssize(windows_[2])};
    if (values.shape() != shape) {
      return {.verdict = Verdict::bug, .detail = "the result should be " + shape_text(shape)};
    }
    std::optional<Tensor> indices;
    if (binder_.results().size() > 1) {
      indices = five_dimensional(binder_.result_tensor(binder_.result(1)));
    }
    for (std::size_t n = 0; n < image.extent(0) * image.extent(1); ++n) {
      const auto channel = [&](const Tensor& tensor) {
        return narrowed(narrowed(tensor, 0, n / image.extent(1), 1), 1, n % image.extent(1), 1)
            .values();
      };
      const PooledChannel pooled{channel(image), channel(values),
                                 indices ? channel(*indices) : std::vector<double>()};
      if (auto fault = fault_in(pooled)) {
        fault->worst->index += n * pooled.values.size();
        return *fault;
      }
    }
    return {};
  }

 private:
  using Box = std::array<Window, 3>;

  [[nodiscard]] Tensor five_dimensional(const Tensor& tensor) const {
    return reshaped(tensor, pooled_shape(tensor, dims_));
  }

  [[nodiscard]] std::optional<Judgement> fault_in(const PooledChannel& pooled) const {
    std::size_t i = 0;
    for (const Window& depth : windows_[0]) {
      for (const Window& height : windows_[1]) {
        for (const Window& width : windows_[2]) {
          if (auto fault = fault_at(pooled, i++, {depth, height, width})) return fault;
        }
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Judgement> fault_at(const PooledChannel& pooled, std::size_t i,
                                                  const Box& box) const {
    const double got = pooled.values[i];
    const double index = pooled.indices.empty() ? -1 : pooled.indices[i];
    double largest = -kUnbounded;
    bool has_nan = false;
    bool holds_index = false;
    std::optional<std::size_t> place;
    for (std::size_t d = box[0].first; d < box[0].end; d += box[0].step) {
      for (std::size_t h = box[1].first; h < box[1].end; h += box[1].step) {
        for (std::size_t w = box[2].first; w < box[2].end; w += box[2].step) {
          place = (((d * height_) + h) * width_) + w;
          const double value = pooled.image[*place];
          largest = std::max(largest, value);
          has_nan |= std::isnan(value);
          holds_index |= index == static_cast<double>(static_cast<std::int64_t>(*place));
        }
      }
    }
    // A dilated window can miss the tensor altogether.
    if (!place) return std::nullopt;
    const double truth = has_nan ? std::nan("") : largest;
    const auto is_true = [&](double x) { return has_nan ? std::isnan(x) : x == largest; };
    const bool points_right =
        pooled.indices.empty() ||
        (holds_index && is_true(pooled.image[static_cast<std::size_t>(index)]));
    if (is_true(got) && points_right) return std::nullopt;
    return Judgement{
        .verdict = Verdict::bug,
        .detail = is_true(got)
                      ? fmt::format("its index, {}, does not point at the window's maximum", index)
                      : "it is not the largest value of its window",
        .worst = Element{binder_.result().text(), i, got, truth, truth, distance(got, truth)}};
  }

  const Binder& binder_;
  std::size_t dims_;
  std::array<std::vector<Window>, 3> windows_;
  std::size_t height_;
  std::size_t width_;
};

Bind max_pooling(std::size_t dims) {
  return [=](Binder& binder) { binder.conclude(Maxima(binder, dims).judgement()); };
}

}  // namespace

void add_pooling_bindings(Bindings& bindings) {
  // Without autograd this one has a kernel of its own. The other 1-d forms call the 2-d ones.
  bindings["aten::max_pool1d"] = max_pooling(1);
  for (const std::size_t dims : {2, 3}) {
    const auto bind = [&](std::initializer_list<std::string_view> names, const Bind& binding) {
      for (const std::string_view name : names) {
        bindings["aten::" + fmt::format(fmt::runtime(name), dims)] = binding;
      }
    };
    bind({"max_pool{}d_with_indices", "adaptive_max_pool{}d"}, max_pooling(dims));
    bind({"max_pool{}d_with_indices_backward", "adaptive_max_pool{}d_backward",
          "fractional_max_pool{}d_backward"},
         max_pooling_backward(dims));
    bind({"avg_pool{}d", "adaptive_avg_pool{}d", "_adaptive_avg_pool{}d"},
         average_pooling(dims, false));
    bind(
        {"avg_pool{}d_backward", "adaptive_avg_pool{}d_backward", "_adaptive_avg_pool{}d_backward"},
        average_pooling(dims, true));
  }
}

}  // namespace samebits::aten
