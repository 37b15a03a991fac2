// Which random number PyTorch's CUDA kernels give each element. It depends on how many threads the
// GPU can hold, so two GPUs agree on the start of a large tensor only.
// docs/gpu-models.md says which parts were checked against real GPUs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/backend.h"

namespace samebits {

struct CudaGrid {
  std::uint64_t multiprocessors = 0;
  std::uint64_t threads_per_multiprocessor = 0;

  // The most threads that a random kernel launches.
  [[nodiscard]] std::uint64_t threads() const;
  auto operator<=>(const CudaGrid&) const = default;
};

// From a backend's hardware facts; nothing if they lack either number or it is absurd.
std::optional<CudaGrid> cuda_grid_in(const Facts& hardware);

struct CudaGenerator {
  std::uint64_t seed = 0;
  std::uint64_t offset = 0;  // in 32-bit words of each thread's stream
};

// One kernel's draws. Each thread has a Philox stream of its own, and takes `width` neighbouring
// elements at a time.
class CudaLaunch {
 public:
  enum class Draw : std::uint8_t { of_float, of_double };

  CudaLaunch(CudaGrid grid, CudaGenerator generator, std::uint64_t count, std::uint64_t width = 1,
             Draw draw = Draw::of_float);

  // In (0, 1].
  [[nodiscard]] double unit(std::uint64_t element) const;
  // A GPU's sine and logarithm differ from the host's in the last bits.
  [[nodiscard]] double normal(std::uint64_t element) const;
  [[nodiscard]] CudaGenerator generator_after() const;

 private:
  struct Place {
    std::array<std::uint32_t, 4> words;
    std::size_t lane;  // which of the block's four floats or two doubles
  };

  [[nodiscard]] Place place_of(std::uint64_t element) const;

  CudaGenerator generator_;
  std::uint64_t count_;
  std::uint64_t threads_;
  std::uint64_t width_;
  std::uint64_t lanes_;
};

// The width of fused dropout on a dense tensor that starts so many elements into its storage.
std::uint64_t cuda_dropout_width(Format format, std::uint64_t elements, std::uint64_t offset);
// The width that PyTorch chooses for this `dropout`, `uniform` or `normal`.
std::uint64_t cuda_width(const Call& call);

// What that call draws, in logical order: the values of `uniform` and `normal`, or for `dropout`
// with 0 < p < 1 a one for each element that is kept. Advances the generator.
std::vector<double> cuda_draws(const Call& call, CudaGrid grid, CudaGenerator& generator,
                               std::uint64_t width);

// A layout that reproduced a backend's draws, as kept among a judgement's measured facts.
struct CudaLayout {
  std::uint64_t elements = 0;
  std::uint64_t width = 1;

  [[nodiscard]] Facts facts() const;
  static std::optional<CudaLayout> in(const Facts& measured);
  // The first element, in memory order, for which two GPUs read different random numbers.
  [[nodiscard]] std::optional<std::uint64_t> parting(CudaGrid a, CudaGrid b) const;
  bool operator==(const CudaLayout&) const = default;
};

// The layout that gives every one of `draws`, the first call's after seeding, if there is one.
std::optional<CudaLayout> recognise_cuda_draws(const Call& call, const std::vector<double>& draws,
                                               CudaGrid grid, std::uint64_t seed);

}  // namespace samebits
