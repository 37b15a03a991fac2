// Each filter holds the terms of a sum, and the image signs or ones.
#include "reference/formula.h"
#include "reference/probes/experiments.h"
#include "reference/probes/sums.h"
#include "reference/rules/convolution.h"

namespace samebits {
namespace {

Slots filter_slots(const Call& call, const std::vector<double>& x) {
  const Call base = with_input(with_constant(call, "bias", 0), "x", x);
  const Tensor& w = call.input("w");
  const ConvolutionShape size(call);
  return {.lanes = size.groups * size.filters,
          .length = size.depth(),
          .input = w.format(),
          .output = output_format(call, "x"),
          .has_subnormals = has_subnormal_input(call),
          .fill = [=](const std::vector<double>& terms) { return with_input(base, "w", terms); }};
}

Slots on_signs(const Call& call, double size) {
  Random random("image");
  std::vector<double> x(call.input("x").size());
  for (double& value : x) value = size * random.sign();
  return filter_slots(call, x);
}

Slots on_ones(const Call& call) {
  return filter_slots(call, std::vector<double>(call.input("x").size(), 1));
}

// One pixel in one channel of each group, so that every direct output is one exact product. Its
// weights lie 2^26 apart; `parity` says which taps get the large ones. `offset` moves the pixel
// from the centre, since some places in a tile mix with nothing.
Call mixing_experiment(const Call& call, std::size_t parity, std::int64_t offset) {
  const ConvolutionShape size(call);
  std::size_t centre = 0;
  for (const ConvolutionShape::Side& side : size.sides) {
    const std::int64_t at = ((side.input / 2) + offset) % side.input;
    centre = (centre * static_cast<std::size_t>(side.input)) + static_cast<std::size_t>(at);
  }
  std::vector<double> x(call.input("x").size());
  for (std::size_t i = centre; i < x.size(); i += size.channels * size.pixels) x[i] = 1;
  Random random("mixing");
  std::vector<double> w(call.input("w").size());
  for (std::size_t i = 0; i < w.size(); ++i) {
    w[i] = static_cast<double>(129 + (2 * random.below(63))) * (i % 2 == parity ? 0x1p5 : 0x1p-21);
  }
  return filter_slots(call, x).fill(w);
}

}  // namespace

void convolution_probes(const Call& call, Effort effort, const ProbeSink& put) {
  const Slots slots = on_signs(call, 1);
  put(slots.probe(Pattern::spikes));
  put(slots.probe(Pattern::integers));
  put(on_signs(call, 4.0 / 3).probe(Pattern::lone));
  put(on_ones(call).probe(Pattern::hill));
  if (effort == Effort::brief) return;
  put(on_ones(call).probe(Pattern::integers, "balanced small integers on a flat image"));
  // Few weights at a time keep even a fast algorithm's allowance below one of them.
  sieve_probes(slots, 16, put);
}

std::vector<Experiment> convolution_experiments(const Call& call, Trait trait) {
  const bool wide = size_of(call.input("w").format()) > 2;
  if (trait == Trait::narrow_tiles && wide) {
    const Call first = mixing_experiment(call, 0, 0);
    const auto times = [&](double factor) {
      std::vector<double> x = first.input("x").values();
      for (double& value : x) value *= factor;
      return with_input(first, "x", x);
    };
    return {{Sign::same_bits, first, times(1 + 0x1p-16), times(2)}};
  }
  if (trait == Trait::tile_mixing || trait == Trait::narrow_tiles) {
    const Sign sign = trait == Trait::tile_mixing ? Sign::noise : Sign::coarse_noise;
    std::vector<Experiment> experiments;
    for (const std::int64_t offset : {0, 1, 2}) {
      experiments.push_back({sign, mixing_experiment(call, 0, offset)});
      experiments.push_back({sign, mixing_experiment(call, 1, offset)});
    }
    return experiments;
  }
  if (trait != Trait::narrow_sums) return {};
  if (!wide) return sum_experiments(on_signs(call, 1), trait);
  // As for a product, (1 + 2^-7)^2 needs 15 bits.
  const std::size_t middle = ConvolutionShape(call).depth() / 2;
  return {{Sign::same_bits, on_signs(call, 1).with({{middle, 1 + 0x1p-6}}),
           on_signs(call, 1 + 0x1p-7).with({{middle, 1 + 0x1p-7}}),
           on_signs(call, 1).with({{middle, 2}})}};
}

}  // namespace samebits
