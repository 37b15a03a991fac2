#include "record/simulated_gpu.h"

#include <fmt/format.h>

#include <utility>

#include "core/error.h"
#include "kernels/simulated/models.h"
#include "record/fingerprint.h"
#include "reports/text.h"

namespace samebits::record {
namespace {

thread_local std::optional<Draw> last_simulated_draw;

std::uint64_t hash_of_state(CudaGenerator generator) {
  return fingerprint_of(
      Tensor::over(Format::uint8, std::as_writable_bytes(std::span(&generator, 1))));
}

}  // namespace

CudaGrid simulated_grid(std::string_view gpu) {
  if (gpu.find_first_of("0123456789") != 0) {
    try {
      return gpu_model_named(gpu).grid;
    } catch (const Error& error) {
      throw Error(fmt::format("{}, or count multiprocessors as in 30 or 30x1536", error.what()));
    }
  }
  const std::size_t times = gpu.find('x');
  const std::string_view threads = times == std::string_view::npos ? "2048" : gpu.substr(times + 1);
  const auto grid = cuda_grid_in({{"multiprocessors", std::string(gpu.substr(0, times))},
                                  {"threads_per_multiprocessor", std::string(threads)}});
  if (grid) return *grid;
  throw Error(
      fmt::format("'{}' is no GPU: give 1 to 65536 multiprocessors, and perhaps 256 to 65536 "
                  "threads on each, as in 30 or 30x1536",
                  gpu));
}

std::string grid_text(CudaGrid grid) {
  return counted(grid.multiprocessors, "multiprocessor") + " of " +
         counted(grid.threads_per_multiprocessor, "thread");
}

std::string simulation_text(std::string_view gpu) {
  return "dropout masks of a simulated GPU with " + grid_text(simulated_grid(gpu));
}

void draw_dropout_mask(CudaGrid grid, CudaGenerator& generator, const Tensor& x, double p,
                       bool in_place, std::span<std::uint8_t> mask) {
  const Call call{.operation = "dropout",
                  .inputs = {{"x", x}},
                  .attributes = {{"p", p}, {"inplace", in_place ? 1.0 : 0.0}}};
  const std::uint64_t before = hash_of_state(generator);
  std::ranges::transform(cuda_draws(call, grid, generator, cuda_width(call)), mask.begin(),
                         [](double kept) { return kept != 0; });
  last_simulated_draw = {kSimulatedGenerator, before, hash_of_state(generator)};
}

std::optional<Draw> take_simulated_draw() { return std::exchange(last_simulated_draw, {}); }

}  // namespace samebits::record
