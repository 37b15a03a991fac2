#include "core/inputs.h"

#include <Random123/philox.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/hash.h"

namespace samebits {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

double scaled(Random& random, int least_exponent, int most_exponent) {
  const auto choices = static_cast<std::size_t>(most_exponent - least_exponent) + 1;
  const int exponent = least_exponent + static_cast<int>(random.below(choices));
  const double sign = random.sign();
  return std::ldexp(sign * (1 + random.unit()), exponent);
}

double one_value(Data data, const Grid& grid, double position, Random& random) {
  switch (data) {
    case Data::wide:
      // A third of the exponent range each way, so that sums of squares and products fit.
      return scaled(random, grid == kFloat16 ? grid.min_exponent : grid.min_exponent / 3,
                    grid.max_exponent / 3);
    case Data::subnormal:
      return scaled(random, grid.min_exponent - grid.precision + 1, grid.min_exponent);
    case Data::tiny:
      return random.bell() * (grid == kFloat16 ? 0x1p-10 : 0x1p-27);
    case Data::offset:
      return std::ldexp(1.0, (grid.precision / 2) - 2) + random.bell();
    case Data::huge:
      return std::clamp(scaled(random, grid.max_exponent - 3, grid.max_exponent), -grid.largest(),
                        grid.largest());
    case Data::constant:
      return 0.3;
    case Data::stepped:
      return position < 0.5 ? 4 : -4;
    default:
      return random.bell();
  }
}

void add_cancelling_pairs(std::span<double> lane, const Grid& grid, Random& random) {
  const int exponent = grid == kFloat16 ? 4 : grid.precision / 2;
  for (std::size_t pair = 0; pair < (lane.size() + 1) / 3; ++pair) {
    lane[2 * pair] = grid.round(scaled(random, exponent, exponent));
    lane[(2 * pair) + 1] = -lane[2 * pair];
  }
  random.shuffle(lane);
}

// Successive lanes get -inf, +inf, NaN, both infinities, or nothing.
void add_nonfinite(std::span<double> lane, std::size_t turn, Random& random) {
  if (lane.empty()) return;
  const std::size_t place = random.below(lane.size());
  const std::array<double, 5> specials{-kInfinity, kInfinity, kNan, kInfinity, lane[place]};
  lane[place] = specials.at(turn % specials.size());
  if (turn % specials.size() == 3) lane[(place + 1) % lane.size()] = -kInfinity;
}

Tensor poisoned_storage(Format format, std::size_t elements) {
  Tensor storage(format, {static_cast<std::int64_t>(elements)});
  // All bits set is a NaN in every floating-point format.
  std::memset(storage.data(), is_float(format) ? 0xff : 0, storage.storage().size());
  return storage;
}

}  // namespace

Random::Random(std::string_view name) : key_(Hash().add(name).value()) {}

std::uint64_t Random::bits() {
  const std::size_t word = counter_ % block_.size();
  if (word == 0) {
    const auto block = r123::Philox4x64()({{counter_ / block_.size(), 0, 0, 0}}, {{key_, 0}});
    std::ranges::copy(block.v, block_.begin());
  }
  ++counter_;
  return block_[word];
}

double Random::bell() {
  // Three uniform 21-bit numbers give the shape, and a multiplicative hash the low bits.
  const std::uint64_t word = bits();
  const std::uint64_t mask = (1U << 21) - 1;
  const std::uint64_t coarse = (word & mask) + ((word >> 21) & mask) + ((word >> 42) & mask);
  const std::uint64_t fine = ((word * 0x9e3779b97f4a7c15) >> 24) | 1;
  const auto fixed = static_cast<std::int64_t>((coarse << 40) | fine) - (std::int64_t{3} << 60);
  return static_cast<double>(fixed) * 0x1p-60;
}

std::string_view name_of(Data data) {
  constexpr std::array<std::string_view, 10> kNames{
      "ordinary", "cancelling", "wide",     "subnormal", "nonfinite",
      "tiny",     "offset",     "constant", "stepped",   "huge"};
  return kNames.at(static_cast<std::size_t>(data));
}

std::string_view name_of(Layout layout) {
  constexpr std::array<std::string_view, 5> kNames{"contiguous", "transposed", "sliced",
                                                   "misaligned", "channels_last"};
  return kNames.at(static_cast<std::size_t>(layout));
}

std::vector<double> make_values(Data data, Format format, std::size_t lanes, std::size_t length,
                                Random& random) {
  const Grid grid = grid_of(format);
  std::vector<double> values(lanes * length);
  const std::size_t first_turn = random.below(4);
  for (std::size_t index = 0; index < lanes; ++index) {
    const std::span<double> lane = std::span(values).subspan(index * length, length);
    for (std::size_t i = 0; i < length; ++i) {
      const double position = static_cast<double>(i) / static_cast<double>(length);
      lane[i] = grid.round(one_value(data, grid, position, random));
    }
    if (data == Data::cancelling) add_cancelling_pairs(lane, grid, random);
    // A lone lane never takes the turn without a special value.
    if (data == Data::nonfinite) add_nonfinite(lane, first_turn + index, random);
  }
  return values;
}

Tensor laid_out(const Tensor& tensor, Layout layout) {
  const std::size_t rank = tensor.rank();
  if (layout == Layout::contiguous || (layout == Layout::transposed && rank < 2)) return tensor;
  if (layout == Layout::transposed) {
    return tensor.transposed(rank - 2, rank - 1).contiguous().transposed(rank - 2, rank - 1);
  }
  if (layout == Layout::channels_last) {
    Tensor moved = tensor;
    for (std::size_t dim = 1; dim + 1 < rank; ++dim) moved = moved.transposed(dim, dim + 1);
    moved = moved.contiguous();
    for (std::size_t dim = rank; dim-- > 2;) moved = moved.transposed(dim - 1, dim);
    return moved;
  }
  const std::int64_t step = layout == Layout::sliced ? 2 : 1;
  Shape strides(rank);
  std::int64_t reach = step;
  for (std::size_t dim = rank; dim-- > 0;) {
    strides[dim] = reach;
    reach *= std::max<std::int64_t>(tensor.shape()[dim], 1);
  }
  return poisoned_storage(tensor.format(), static_cast<std::size_t>(reach) + 2)
      .view(tensor.shape(), strides, layout == Layout::misaligned ? 1 : 0)
      .with_values(tensor.values());
}

}  // namespace samebits
