// conv: in 1 to 3 dimensions, plain or transposed. Done directly, it is a product of filters and
// patches.
#include "reference/rules/convolution.h"

#include <fmt/format.h>

#include "reference/rules/product.h"
#include "reference/rules/rules.h"

namespace samebits {
namespace {

// The largest of sum_j |A_ji| |G_jk| |B_j|_1 over outputs i and taps k, for Winograd's tiles of up
// to eight points (0, 1, -1, 2, -2, 1/2, -1/2 and infinity): 4 for F(2,3), 29.3 for F(4,3) and
// F(2,5), 39.6 for F(6,3) and F(4,5).
constexpr double kWinogradGrowth = 39.6;

// Of one channel of an image or a filter.
struct Norms {
  double sum = 0;
  double euclidean = 0;
  double largest = 0;

  [[nodiscard]] bool is_finite() const { return std::isfinite(sum); }
};

std::vector<Norms> norms_of(const Tensor& tensor, std::size_t length) {
  const std::vector<double> values = tensor.values();
  std::vector<Norms> norms(values.size() / length);
  for (std::size_t i = 0; i < values.size(); ++i) {
    Norms& own = norms[i / length];
    own.sum += std::abs(values[i]);
    own.euclidean += values[i] * values[i];
    own.largest = std::max(own.largest, std::abs(values[i]));
  }
  for (Norms& own : norms) own.euclidean = std::sqrt(own.euclidean);
  return norms;
}

class Convolution : public Product {
 public:
  explicit Convolution(const Call& call) : Convolution(call, ConvolutionShape(call)) {}

  [[nodiscard]] std::vector<OutputSpec> outputs() const {
    return {{"out", Product::outputs()[0].format, size_.output}};
  }

  void allow(const Arithmetic& arithmetic, std::span<const Truth> truths,
             std::span<Allowance> out) const override {
    Product::allow(arithmetic, truths, out);
    const std::vector<Norms> w = norms_of(w_, size_.taps);
    const std::vector<Norms> x =
        arithmetic.mixes_tiles ? norms_of(x_, size_.pixels) : std::vector<Norms>();
    const std::size_t all_filters = size_.groups * size_.filters;
    for (std::size_t plane = 0; plane * size_.positions < out.size(); ++plane) {
      const std::size_t filter = size_.split_groups ? plane / size_.images : plane % all_filters;
      const std::size_t image = size_.split_groups ? plane % size_.images : plane / all_filters;
      const auto own_w = std::span(w).subspan(filter * size_.channels, size_.channels);
      // Padding times an infinite weight is NaN or nothing.
      Allowance mixed{.drift = 0, .undefined = !std::ranges::all_of(own_w, &Norms::is_finite)};
      if (arithmetic.mixes_tiles && !mixed.undefined) {
        const std::size_t group = (image * size_.groups) + (filter / size_.filters);
        mixed = of_mixing(std::span(x).subspan(group * size_.channels, size_.channels), own_w,
                          arithmetic);
      }
      for (Allowance& own : out.subspan(plane * size_.positions, size_.positions)) {
        own.error += mixed.error;
        own.drift += mixed.drift;
        own.blind |= mixed.blind;
        own.may_overflow |= mixed.may_overflow;
        own.undefined = mixed.undefined;
      }
    }
  }

 private:
  Convolution(const Call& call, const ConvolutionShape& size)
      : Product(lowered(call, size)), size_(size), x_(call.input("x")), w_(call.input("w")) {}

  // Fast algorithms err alike over one channel of one image's output, however small an output is.
  //
  // Winograd: a monomial passes the sum over channels and, in each dimension, under 20 roundings of
  // the three transforms. Its magnitude is at most the growth times |x|_max |w|_1. Transformed
  // operands that are narrowed or stored have one coarse rounding each, and so has their product.
  //
  // FFT: three transforms of log2 N stages, each with a sum (u), a complex product (sqrt(5) u) and
  // a twiddle factor (under 3.7u), acting on |x|_2 |w|_2 (Percival, Rapid multiplication modulo the
  // sum and difference of highly composite numbers, 2003). Padding can make N four times the image.
  [[nodiscard]] Allowance of_mixing(std::span<const Norms> image, std::span<const Norms> filter,
                                    const Arithmetic& arithmetic) const {
    const Roundoff roundoff(outputs()[0].format, arithmetic);
    double peak = 0;
    double energy = 0;
    double weights = 0;
    for (std::size_t channel = 0; channel < size_.channels; ++channel) {
      const Norms& x = image[channel];
      const Norms& w = filter[channel];
      peak += x.largest * w.sum;
      energy += x.euclidean * w.euclidean;
      weights += w.sum;
    }
    double growth = 1;
    double transforms = 0;
    double stages = 0;
    for (const ConvolutionShape::Side& side : size_.sides) {
      growth *= side.taps > 1 ? kWinogradGrowth : 1;
      transforms += side.taps > 1 ? 20 : 0;
      if (side.input > 1) stages += std::log2(side.input + (2 * side.padding) + side.reach()) + 2;
    }
    const double narrowed =
        arithmetic.operands ? compounded(2 * arithmetic.operands->unit_roundoff(), 2) : 0;
    const double shared =
        combined(roundoff.summed(static_cast<double>(size_.channels) + 3), narrowed);
    const double winograd = scaled(combined(shared, roundoff.working(transforms)), growth * peak);
    const double fft = scaled(combined(shared, roundoff.working(21 * stages)), energy);
    const double underflow = growth * (weights + static_cast<double>(size_.channels)) *
                             (transforms + stages) * roundoff.summed_eta();
    return {.error = std::max(winograd, fft) + underflow,
            .drift = roundoff.drift(peak) + underflow,
            .blind = std::max(winograd, fft) > peak,
            .may_overflow = growth * peak > roundoff.sum_grid().largest(),
            .undefined = !std::isfinite(energy)};
  }

  ConvolutionShape size_;
  Tensor x_;
  Tensor w_;
};

std::vector<Axis> channel_axes(const ConvolutionShape& size) {
  if (size.split_groups) {
    return {{.dims = {{"x", 1}, {"w", 0}, {"bias", 0}}, .results = {{"out", 0}}},
            {.dims = {{"w", 1}, {"bias", 1}}, .results = {{"out", 1}}},
            {.dims = {{"x", 0}}, .results = {{"out", 2}}},
            {.dims = {{"x", 2}, {"w", 2}}, .summed = true}};
  }
  if (size.groups > 1) return {{.dims = {{"x", 0}}}};
  return {{.dims = {{"x", 0}}},
          {.dims = {{"w", 0}, {"bias", 0}}},
          {.dims = {{"x", 1}, {"w", 1}}, .summed = true}};
}

std::vector<Axis> axes(const Call& call) {
  const ConvolutionShape size(call);
  const std::size_t lead = size.split_groups ? 3 : 2;
  std::vector<Axis> axes = channel_axes(size);
  for (std::size_t dim = 0; dim < size.rank(); ++dim) {
    if (const std::string name = fmt::format("positions{}", dim); call.has_input(name)) {
      axes.push_back({.dims = {{name, 0}}, .results = {{"out", lead + dim}}});
    } else {
      axes.push_back({.dims = {{"x", lead + dim}},
                      .least = static_cast<std::size_t>(size.sides.at(dim).reach())});
    }
  }
  return axes;
}

}  // namespace

const Rule kConvolutionRule{problem_of<Convolution>, axes, convolution_probes,
                            convolution_experiments};

}  // namespace samebits
