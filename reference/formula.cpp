#include "reference/formula.h"

#include <fmt/format.h>

#include <atomic>
#include <bit>

#include "core/error.h"

namespace samebits {
namespace {

// MPFR rechecks up to this many lanes of each call, and this many terms in all.
constexpr std::size_t kSampledLanes = 16;
constexpr std::size_t kSampledTerms = 8400;
// The reference's own error, in ULPs of the output, that reported errors may include.
constexpr double kMostRadiusInUlps = 0x1p-7;

std::atomic<std::uint64_t> rechecks{0};

// Rounds value + tail to a narrower grid. Rounding to odd first makes the two steps act as one.
double round_pair(const Grid& grid, double value, double tail) {
  if (grid == kFloat64 || tail == 0) return grid.round(value);
  const bool odd = (std::bit_cast<std::uint64_t>(value) & 1) != 0;
  return grid.round(odd ? value : std::nextafter(value, std::copysign(kUnbounded, tail)));
}

double rounded_end(const Grid& grid, const Ball& ball, double direction) {
  const double reach = ball.radius == 0 ? 0 : (ball.radius + (std::abs(ball.tail) * 0x1p-52)) * 2;
  const Ball end = two_sum(ball.value, ball.tail + (direction * reach));
  return round_pair(grid, end.value, end.tail);
}

}  // namespace

std::uint64_t mpfr_rechecks() { return rechecks; }

void require(const Call& call, bool holds, std::string_view expected) {
  if (!holds) throw Error(fmt::format("{} needs {}", call.operation, expected));
}

Format output_format(const Call& call, std::string_view input) {
  const std::optional<Format> format =
      call.has("output") ? format_named(call.text("output")) : call.input(input).format();
  require(call, format && std::ranges::count(kFloatFormats, *format) > 0,
          "a result in float64, float32, bfloat16 or float16");
  return *format;
}

std::vector<double> values_or(const Call& call, std::string_view name, const Shape& shape,
                              double fallback) {
  if (call.has_input(name)) return values_like(call, name, call.input(name).format(), shape);
  std::vector<double> values(element_count(shape), fallback);
  return values;
}

std::vector<double> values_like(const Call& call, std::string_view name, Format format,
                                const Shape& shape) {
  const Tensor& tensor = call.input(name);
  if (tensor.format() == format && tensor.shape() == shape) return tensor.values();
  throw Error(fmt::format("{} needs '{}' as {} of shape {}, not {} of shape {}", call.operation,
                          name, name_of(format), shape_text(shape), name_of(tensor.format()),
                          shape_text(tensor.shape())));
}

TruthTable::TruthTable(const std::vector<OutputSpec>& outputs, std::size_t lanes,
                       std::size_t lane_length) {
  std::size_t count = 0;
  for (const OutputSpec& output : outputs) {
    count += element_count(output.shape);
    ends_.emplace_back(count, grid_of(output.format));
  }
  truths_.resize(count);
  const std::size_t samples = std::min(kSampledLanes, kSampledTerms / (lane_length + 1));
  if (samples > 0) sample_stride_ = (lanes / samples) + 1;
}

const Grid& TruthTable::grid_at(std::size_t index) const {
  return std::ranges::find_if(ends_, [&](const auto& end) { return index < end.first; })->second;
}

bool TruthTable::is_sampled(std::size_t lane) const {
  return sample_stride_ != 0 && lane % sample_stride_ == 0;
}

bool TruthTable::settle(const Values<Ball>& balls) {
  for (const auto& [index, ball] : balls) {
    const Grid& grid = grid_at(index);
    if (!ball.is_finite() || ball.radius > kMostRadiusInUlps * grid.ulp(ball.value)) return false;
    const double rounded = rounded_end(grid, ball, -1);
    if (rounded != rounded_end(grid, ball, 1)) return false;
    truths_[index] = {
        .value = ball.value, .tail = ball.tail, .radius = ball.radius, .rounded = rounded};
  }
  return true;
}

void TruthTable::define(const Values<Mpfr>& values) {
  for (const auto& [index, value] : values) {
    const Ball ball(value);
    truths_[index] = {.value = ball.value,
                      .tail = ball.tail,
                      .rounded = round_pair(grid_at(index), ball.value, ball.tail)};
  }
}

void TruthTable::recheck(const Values<Ball>& balls, const Values<Mpfr>& values) {
  for (std::size_t i = 0; i < balls.size(); ++i) {
    if (!balls[i].second.contains(values.at(i).second)) {
      throw Error(fmt::format(
          "the fast reference gave {:a} where MPFR gives {:a}, so no verdict can be trusted; "
          "suspect this machine's processor or memory, or the compiler that built samebits",
          balls[i].second.value, to_double(values[i].second)));
    }
  }
  rechecks += balls.size();
}

}  // namespace samebits
