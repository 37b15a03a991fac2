// The geometry of `conv`, which its formula and its probes share.
//
// The shapes are PyTorch's. With the flag `split_groups` the groups have a dimension of their own:
// `x` is images x groups x channels, `w` groups x filters x channels, `bias` groups x filters, and
// the result groups x filters x images, each but `bias` followed by the spatial dimensions.
#pragma once

#include <array>

#include "reference/rule.h"

namespace samebits {

struct ConvolutionShape {
  // One spatial dimension. Those that the call lacks have extent 1.
  struct Side {
    std::int64_t input = 1;
    std::int64_t taps = 1;
    std::int64_t stride = 1;
    std::int64_t padding = 0;
    std::int64_t dilation = 1;
    // Of the result. The inputs `positions0` and so on can list them; else all that fit.
    std::vector<std::int64_t> positions{0};

    [[nodiscard]] std::int64_t reach() const { return (dilation * (taps - 1)) + 1; }
  };

  // Throws if the call is no convolution.
  explicit ConvolutionShape(const Call& call);

  // The pixel that a tap meets at a position of the result; negative if it meets none.
  [[nodiscard]] std::int64_t pixel_at(const Side& side, std::int64_t position,
                                      std::int64_t tap) const;
  // The number of spatial dimensions.
  [[nodiscard]] std::size_t rank() const { return output.size() - (split_groups ? 3 : 2); }
  [[nodiscard]] std::size_t depth() const { return channels * taps; }

  bool split_groups;
  bool transposed;  // each pixel is spread over the result, in place of being gathered from `x`
  std::size_t images;
  std::size_t groups;
  std::size_t channels;  // in, for each group
  std::size_t filters;   // out, for each group
  std::array<Side, 3> sides;
  std::size_t pixels = 1;     // of one input channel
  std::size_t taps = 1;       // of one filter, for one channel
  std::size_t positions = 1;  // of one output channel
  Shape output;
};

// The product of filters and patches whose outputs are the convolution's, in the same order.
Call lowered(const Call& call, const ConvolutionShape& size);

void convolution_probes(const Call& call, Effort effort, const ProbeSink& put);
std::vector<Experiment> convolution_experiments(const Call& call, Trait trait);

}  // namespace samebits
