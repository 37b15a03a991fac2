// After PyTorch's Dropout.cu and DistributionTemplates.h, and cuRAND's headers.
#include "verdict/hardware/cuda_random.h"

// Its SSE types go unused, and their intrinsics' headers are slow to compile.
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>
#include <string>

namespace samebits {
namespace {

constexpr std::uint64_t kThreadsPerBlock = 256;
constexpr std::uint64_t kWordsPerBlock = 4;
constexpr std::uint64_t kVectorBytes = 16;
// Published normal draws have four decimals, so the model is known to that much. Draws from
// another stream are about 1 apart.
constexpr double kNormalResolution = 1e-4;

std::uint64_t pieces(std::uint64_t count, std::uint64_t size) { return (count + size - 1) / size; }

std::optional<std::uint64_t> count_in(const Facts& facts, std::string_view key, std::uint64_t least,
                                      std::uint64_t most) {
  const auto found = facts.find(key);
  if (found == facts.end()) return std::nullopt;
  const std::string& text = found->second;
  std::uint64_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  const bool whole = failure == std::errc() && end == text.data() + text.size();
  return whole && count >= least && count <= most ? std::optional(count) : std::nullopt;
}

float unit_float(std::uint32_t word) { return (static_cast<float>(word) * 0x1p-32F) + 0x1p-33F; }

double unit_double(std::uint32_t first, std::uint32_t second) {
  return (static_cast<double>(first ^ (std::uint64_t{second} << 21)) * 0x1p-53) + 0x1p-54;
}

// The strides that the tensor would have with its gaps closed.
Shape packed_strides(const Tensor& x) {
  std::vector<std::size_t> dims;
  for (std::size_t dim = x.rank(); dim-- > 0;) dims.push_back(dim);
  std::ranges::stable_sort(dims, {}, [&](std::size_t dim) { return x.strides()[dim]; });
  Shape strides(x.rank());
  std::int64_t reach = 1;
  for (const std::size_t dim : dims) {
    strides[dim] = reach;
    reach *= x.shape()[dim];
  }
  return strides;
}

bool is_dense(const Tensor& x) {
  const Shape packed = packed_strides(x);
  for (std::size_t dim = 0; dim < x.rank(); ++dim) {
    if (x.extent(dim) > 1 && x.strides()[dim] != packed[dim]) return false;
  }
  return true;
}

// In place, dropout multiplies by a tensor that `bernoulli_` filled.
bool is_fused_dropout(const Call& call) {
  return call.operation == "dropout" && !call.flag("inplace");
}

double uniform_value(double unit, double low, double high, Format format) {
  const Grid grid = grid_of(format);
  const double from = grid.round(low);
  const double to = grid.round(high);
  const double range = grid.round(to - from);
  const double value =
      format == Format::float64
          ? std::fma(unit, range, from)
          : grid.round(std::fma(static_cast<float>(unit), static_cast<float>(range),
                                static_cast<float>(from)));
  return value == to ? from : value;
}

}  // namespace

std::uint64_t CudaGrid::threads() const {
  return multiprocessors * (threads_per_multiprocessor / kThreadsPerBlock) * kThreadsPerBlock;
}

std::optional<CudaGrid> cuda_grid_in(const Facts& hardware) {
  const auto multiprocessors = count_in(hardware, "multiprocessors", 1, 1 << 16);
  const auto threads = count_in(hardware, "threads_per_multiprocessor", kThreadsPerBlock, 1 << 16);
  if (!multiprocessors || !threads) return std::nullopt;
  return CudaGrid{.multiprocessors = *multiprocessors, .threads_per_multiprocessor = *threads};
}

CudaLaunch::CudaLaunch(CudaGrid grid, CudaGenerator generator, std::uint64_t count,
                       std::uint64_t width, Draw draw)
    : generator_(generator),
      count_(count),
      threads_(std::clamp(pieces(count, kThreadsPerBlock) * kThreadsPerBlock, kThreadsPerBlock,
                          grid.threads())),
      width_(width),
      lanes_(draw == Draw::of_double ? 2 : 4) {}

// The threads sweep the tensor in turns. A scalar kernel spreads one block over several turns; a
// vector kernel starts a new block at each turn, and takes two for eight elements.
CudaLaunch::Place CudaLaunch::place_of(std::uint64_t element) const {
  const std::uint64_t thread = element / width_ % threads_;
  const std::uint64_t turn = element / width_ / threads_;
  const std::uint64_t draw =
      width_ == 1 ? turn : (turn * std::max(width_, lanes_)) + (element % width_);
  const std::uint64_t block = (generator_.offset / kWordsPerBlock) + (draw / lanes_);
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const philox4x32_ctr_t counter = {{low(block), low(block >> 32), low(thread), low(thread >> 32)}};
  const philox4x32_key_t key = {{low(generator_.seed), low(generator_.seed >> 32)}};
  const philox4x32_ctr_t words = philox4x32_R(10, counter, key);
  return {.words = {words.v[0], words.v[1], words.v[2], words.v[3]}, .lane = draw % lanes_};
}

double CudaLaunch::unit(std::uint64_t element) const {
  const auto [words, lane] = place_of(element);
  return lanes_ == 2 ? unit_double(words[2 * lane], words[(2 * lane) + 1])
                     : unit_float(words[lane]);
}

// Box and Muller's transform: two neighbouring lanes share a radius and an angle, sine first.
double CudaLaunch::normal(std::uint64_t element) const {
  const auto [words, lane] = place_of(element);
  const auto transform = [sine = lane % 2 == 0](auto unit, auto angle) {
    return std::sqrt(-2 * std::log(unit)) * (sine ? std::sin(angle) : std::cos(angle));
  };
  if (lanes_ == 2) {
    return transform(unit_double(words[0], words[1]),
                     2 * std::numbers::pi * unit_double(words[2], words[3]));
  }
  constexpr float kStep = 0x1p-31F * std::numbers::pi_v<float>;
  const std::size_t pair = lane - (lane % 2);
  return transform(unit_float(words[pair]),
                   std::fma(static_cast<float>(words[pair + 1]), kStep, kStep / 2));
}

CudaGenerator CudaLaunch::generator_after() const {
  return {.seed = generator_.seed,
          .offset = generator_.offset + (kWordsPerBlock * pieces(count_, lanes_ * threads_))};
}

std::uint64_t cuda_dropout_width(Format format, std::uint64_t elements, std::uint64_t offset) {
  std::uint64_t width = kVectorBytes / size_of(format);
  while (elements % width != 0 || offset % width != 0) width /= 2;
  return width;
}

std::uint64_t cuda_width(const Call& call) {
  const Tensor& x = call.input("x");
  if (!is_fused_dropout(call) || !is_dense(x)) return 1;
  return cuda_dropout_width(x.format(), x.size(), static_cast<std::uint64_t>(x.offset()));
}

std::vector<double> cuda_draws(const Call& call, CudaGrid grid, CudaGenerator& generator,
                               std::uint64_t width) {
  const Tensor& x = call.input("x");
  const Grid format = grid_of(x.format());
  const bool wide = x.format() == Format::float64;
  const bool fused = is_fused_dropout(call);
  const CudaLaunch launch(
      grid, generator, x.size(), width,
      wide && !fused ? CudaLaunch::Draw::of_double : CudaLaunch::Draw::of_float);
  generator = launch.generator_after();
  std::vector<double> draws(x.size());
  const auto fill = [&](auto draw) {
    for (std::size_t i = 0; i < draws.size(); ++i) draws[i] = draw(i);
  };
  if (call.operation == "dropout") {
    const double keep = (wide ? kFloat64 : kFloat32).round(1 - call.number("p"));
    fill([&](std::size_t i) { return launch.unit(i) < keep ? 1 : 0; });
  } else if (call.operation == "uniform") {
    const double low = call.number("low");
    const double high = call.number("high");
    fill([&](std::size_t i) { return uniform_value(launch.unit(i), low, high, x.format()); });
  } else {
    fill([&](std::size_t i) { return format.round(launch.normal(i)); });
  }
  // Only the scalar dropout kernel counts elements in logical order.
  if (x.is_contiguous() || (fused && width == 1)) return draws;
  return Tensor::of(Format::float64, x.shape(), draws)
      .view(x.shape(), packed_strides(x), 0)
      .values();
}

Facts CudaLayout::facts() const {
  return {{"cuda_rng_elements", std::to_string(elements)},
          {"cuda_rng_width", std::to_string(width)}};
}

std::optional<CudaLayout> CudaLayout::in(const Facts& measured) {
  const auto elements = count_in(measured, "cuda_rng_elements", 1, std::uint64_t{1} << 40);
  const auto width = count_in(measured, "cuda_rng_width", 1, kVectorBytes);
  if (!elements || !width) return std::nullopt;
  return CudaLayout{.elements = *elements, .width = *width};
}

// There the smaller GPU starts its second turn, while the larger has threads to spare.
std::optional<std::uint64_t> CudaLayout::parting(CudaGrid a, CudaGrid b) const {
  const std::uint64_t element = width * std::min(a.threads(), b.threads());
  return a.threads() != b.threads() && element < elements ? std::optional(element) : std::nullopt;
}

std::optional<CudaLayout> recognise_cuda_draws(const Call& call, const std::vector<double>& draws,
                                               CudaGrid grid, std::uint64_t seed) {
  if (draws.empty()) return std::nullopt;
  const Grid format = grid_of(call.input("x").format());
  const bool exact = call.operation != "normal";
  const auto agree = [&](double got, double model) {
    return exact ? got == model : std::abs(got - model) <= kNormalResolution + format.ulp(model);
  };
  // Older versions take fewer elements at a time.
  for (std::uint64_t width = cuda_width(call); width > 0; width /= 2) {
    CudaGenerator generator{.seed = seed};
    if (std::ranges::equal(draws, cuda_draws(call, grid, generator, width), agree)) {
      return CudaLayout{.elements = draws.size(), .width = width};
    }
  }
  return std::nullopt;
}

}  // namespace samebits
