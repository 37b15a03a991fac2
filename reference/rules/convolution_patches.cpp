// Which pixels each output of a convolution meets.
#include <fmt/format.h>

#include <cstring>
#include <numeric>

#include "core/views.h"
#include "reference/formula.h"
#include "reference/rules/convolution.h"

namespace samebits {
namespace {

// The patches are held in memory.
constexpr std::size_t kMostPatchElements = std::size_t{1} << 28;
// So far below zero that adding the offsets of other dimensions leaves it there.
constexpr std::int64_t kNoPixel = -(std::int64_t{1} << 60);

template <class... Extents>
Shape extents(Extents... each) {
  return {static_cast<std::int64_t>(each)...};
}

std::int64_t setting(const Call& call, const std::string& name, std::int64_t least) {
  const std::int64_t value = call.has(name) ? call.integer(name) : least;
  require(call, value >= least && value <= (1 << 24),
          fmt::format("{} from {} to 2^24", name, least));
  return value;
}

std::vector<std::int64_t> positions_of(const Call& call, const ConvolutionShape::Side& side,
                                       std::size_t dim) {
  if (const std::string name = fmt::format("positions{}", dim); call.has_input(name)) {
    const std::vector<double> given = call.input(name).values();
    return {given.begin(), given.end()};
  }
  const std::int64_t room =
      call.flag("transposed")
          ? ((side.input - 1) * side.stride) + side.reach() - 1 - (2 * side.padding)
          : side.input + (2 * side.padding) - side.reach();
  require(call, room >= 0, "an image at least as large as its filter");
  const std::int64_t last = call.flag("transposed") ? room : room / side.stride;
  std::vector<std::int64_t> positions(static_cast<std::size_t>(last + 1));
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

// Offsets in one channel of `x`, negative where there is no pixel: a row for each tap and a column
// for each position, or the other way round.
std::vector<std::int64_t> pixel_offsets(const ConvolutionShape& size, const Tensor& x,
                                        bool by_tap) {
  std::vector<std::int64_t> table{0};
  std::size_t columns = 1;
  for (std::size_t dim = 0; dim < size.rank(); ++dim) {
    const ConvolutionShape::Side& side = size.sides.at(dim);
    const auto taps = static_cast<std::size_t>(side.taps);
    const std::size_t width = by_tap ? side.positions.size() : taps;
    std::vector<std::int64_t> own(taps * side.positions.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      const std::int64_t pixel =
          size.pixel_at(side, side.positions[by_tap ? i % width : i / width],
                        static_cast<std::int64_t>(by_tap ? i / width : i % width));
      own[i] = pixel < 0 ? kNoPixel : pixel * x.strides()[x.rank() - size.rank() + dim];
    }
    std::vector<std::int64_t> wider(table.size() * own.size());
    std::int64_t* next = wider.data();
    for (std::size_t row = 0; row < table.size(); row += columns) {
      for (std::size_t own_row = 0; own_row < own.size(); own_row += width) {
        for (const std::int64_t offset : std::span(table).subspan(row, columns)) {
          for (std::size_t j = 0; j < width; ++j) *next++ = offset + own[own_row + j];
        }
      }
    }
    table = std::move(wider);
    columns *= width;
  }
  return table;
}

// Fills matrices that have a block for each channel of each image, in which the table says what
// to take. `x` is matrices x blocks down x blocks across x pixels.
template <class Bits>
void gather_blocks(const Tensor& x, std::span<const std::int64_t> table, std::size_t width,
                   Bits* out) {
  const Shape& step = x.strides();
  for (std::int64_t matrix = 0; matrix < x.shape()[0]; ++matrix) {
    for (std::int64_t down = 0; down < x.shape()[1]; ++down) {
      for (std::size_t row = 0; row < table.size(); row += width) {
        for (std::int64_t across = 0; across < x.shape()[2]; ++across) {
          const Bits* plane =
              x.data_as<Bits>() + (matrix * step[0]) + (down * step[1]) + (across * step[2]);
          for (const std::int64_t offset : table.subspan(row, width)) {
            if (offset >= 0) std::memcpy(out, plane + offset, sizeof(Bits));
            ++out;
          }
        }
      }
    }
  }
}

// Of `x` as groups x channels x images x pixels: for each group, a column for each position of each
// image. The longer of the taps and the positions runs along memory.
Tensor patches_of(const Tensor& x, const ConvolutionShape& size) {
  const bool by_tap = size.positions >= size.taps;
  const Shape shape = extents(x.extent(0), size.depth(), x.extent(2) * size.positions);
  const Tensor patches(x.format(), by_tap ? shape : Shape{shape[0], shape[2], shape[1]});
  if (patches.size() > 0) {
    const std::vector<std::int64_t> table = pixel_offsets(size, x, by_tap);
    const auto gather_as = [&]<class Bits>(Bits) {
      if (sizeof(Bits) != size_of(x.format())) return;
      gather_blocks(by_tap ? x : x.transposed(1, 2), table, std::max(size.positions, size.taps),
                    patches.data_as<Bits>());
    };
    gather_as(std::uint8_t{});
    gather_as(std::uint16_t{});
    gather_as(std::uint32_t{});
    gather_as(std::uint64_t{});
  }
  return by_tap ? patches : patches.transposed(1, 2);
}

}  // namespace

ConvolutionShape::ConvolutionShape(const Call& call)
    : split_groups(call.flag("split_groups")), transposed(call.flag("transposed")) {
  const Tensor& x = call.input("x");
  const Tensor& w = call.input("w");
  const std::size_t lead = split_groups ? 3 : 2;
  require(call, x.rank() > lead && x.rank() <= lead + 3 && w.rank() == x.rank(),
          "'x' and 'w' with a batch or filter, a channel, and 1 to 3 spatial dimensions");
  images = x.extent(0);
  groups = split_groups ? w.extent(0) : static_cast<std::size_t>(setting(call, "groups", 1));
  channels = w.extent(lead - 1);
  filters = split_groups ? w.extent(1) : w.extent(0) / groups;
  const bool divides = split_groups ? x.extent(1) == groups && x.extent(2) == channels
                                    : x.extent(1) == groups * channels && w.extent(0) % groups == 0;
  require(call, w.size() > 0 && divides, "filters and channels that divide into its groups");
  output = split_groups ? extents(groups, filters, images) : extents(images, groups * filters);
  for (std::size_t dim = 0; dim + lead < x.rank(); ++dim) {
    Side& side = sides.at(dim) = {x.shape()[dim + lead], w.shape()[dim + lead],
                                  setting(call, fmt::format("stride{}", dim), 1),
                                  setting(call, fmt::format("padding{}", dim), 0),
                                  setting(call, fmt::format("dilation{}", dim), 1)};
    require(call, side.input > 0, "an image at least as large as its filter");
    side.positions = positions_of(call, side, dim);
    output.push_back(std::ssize(side.positions));
    pixels *= static_cast<std::size_t>(side.input);
    taps *= static_cast<std::size_t>(side.taps);
  }
  positions = element_count({output.end() - static_cast<std::ptrdiff_t>(rank()), output.end()});
}

std::int64_t ConvolutionShape::pixel_at(const Side& side, std::int64_t position,
                                        std::int64_t tap) const {
  const std::int64_t shift = (tap * side.dilation) - side.padding;
  if (transposed && (position - shift) % side.stride != 0) return -1;
  const std::int64_t pixel =
      transposed ? (position - shift) / side.stride : (position * side.stride) + shift;
  return pixel < side.input ? pixel : -1;
}

// With split groups there is one product for each group, whose columns run through all images.
// Else there is one for each group of each image.
Call lowered(const Call& call, const ConvolutionShape& size) {
  require(call,
          element_count(extents(size.images, size.groups, size.positions, size.depth())) <=
              kMostPatchElements,
          "at most 2^28 elements in all of its patches; judge fewer images at a time");
  const std::size_t copies = size.split_groups ? 1 : size.images;
  const std::size_t products = copies * size.groups;
  const auto for_each_product = [&](const Tensor& tensor, std::size_t columns) {
    const Tensor once = reshaped(tensor, extents(size.groups, size.filters, columns));
    return reshaped(broadcast(once, extents(copies, size.groups, size.filters, columns)),
                    extents(products, size.filters, columns));
  };
  Tensor x = call.input("x");
  if (size.split_groups) {
    x = x.transposed(0, 1).transposed(1, 2);
  } else {
    Shape shape = extents(products, size.channels, 1);
    shape.insert(shape.end(), x.shape().begin() + 2, x.shape().end());
    x = reshaped(x, shape);
  }
  Call product{"matmul",
               {{"a", for_each_product(call.input("w"), size.depth())}, {"b", patches_of(x, size)}},
               {{"output", std::string(name_of(output_format(call, "x")))}}};
  if (call.has_input("bias")) {
    const Tensor& bias = call.input("bias");
    require(call,
            bias.shape() == (size.split_groups ? extents(size.groups, size.filters)
                                               : extents(size.groups * size.filters)),
            "an element of 'bias' for each filter");
    product.inputs["c"] = broadcast(for_each_product(bias, 1),
                                    extents(products, size.filters, product.input("b").extent(2)));
  }
  return product;
}

}  // namespace samebits
