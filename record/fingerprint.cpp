#include "record/fingerprint.h"

#include <cstring>
#include <numeric>

#include "core/error.h"
#include "record/fingerprint_loops.h"

namespace samebits::record {
namespace {

using fingerprint::kKeyBlock;
using fingerprint::kMostDimensions;
using fingerprint::kSketchBlock;
using fingerprint::kSketchLanes;

const std::uint32_t* near_keys(std::size_t dimension) {
  struct Table {
    Table() {
      for (std::size_t d = 0; d < keys.size(); ++d) {
        for (std::int64_t i = 0; i < kKeyBlock; ++i) keys[d][i] = fingerprint::near_key(d, i);
      }
    }
    alignas(64) std::array<std::array<std::uint32_t, kKeyBlock>, kMostDimensions> keys;
  };
  static const Table table;
  return table.keys[dimension].data();
}

struct Axis {
  std::int64_t extent;
  std::int64_t stride;  // in bytes
  std::size_t number;
  std::int64_t begin = 0;  // indices from this one up to the extent are read

  // In whole multiples of `grain`.
  void narrow_to(Share share, std::int64_t grain) {
    const std::int64_t grains = (extent + grain - 1) / grain;
    begin = grains * share.index / share.count * grain;
    extent = std::min(extent, grains * (share.index + 1) / share.count * grain);
  }

  [[nodiscard]] std::uint64_t key(std::int64_t index) const {
    return near_keys(number)[index % kKeyBlock] * fingerprint::far_key(number, index / kKeyBlock);
  }
};

// The dimensions longer than 1, from the last.
class Axes {
 public:
  Axes(Extents shape, Extents strides, std::size_t element_bytes) {
    for (std::size_t d = shape.size(); d-- > 0;) {
      if (shape[d] == 1) continue;
      if (count_ == kMostDimensions) throw Error("a tensor has more than 2^64 elements");
      axes_[count_] = {shape[d], strides[d] * static_cast<std::int64_t>(element_bytes), count_};
      ++count_;
    }
  }
  std::span<Axis> all() { return std::span(axes_).first(count_); }

 private:
  std::array<Axis, kMostDimensions> axes_;
  std::size_t count_ = 0;
};

bool has_no_elements(Extents shape) { return std::ranges::find(shape, 0) != shape.end(); }

// Calls `sum` for each run of indices that share a far key.
template <class Sum>
std::uint64_t over_blocks(const Axis& axis, const std::byte* data, const Sum& sum) {
  const std::uint32_t* keys = near_keys(axis.number);
  std::uint64_t total = 0;
  for (std::int64_t first = axis.begin; first < axis.extent;
       first += kKeyBlock - (first % kKeyBlock)) {
    const std::int64_t place = first % kKeyBlock;
    const Side side{std::min(kKeyBlock - place, axis.extent - first), axis.stride, keys + place};
    total += fingerprint::far_key(axis.number, first / kKeyBlock) *
             sum(data + (first * axis.stride), side);
  }
  return total;
}

// The innermost loop takes the first axis.
std::uint64_t sum_over(std::span<const Axis> axes, const Encoding& encoding,
                       const std::byte* data) {
  if (axes.size() > 2) {
    const Axis& outer = axes.back();
    std::uint64_t total = 0;
    for (std::int64_t i = outer.begin; i < outer.extent; ++i) {
      total +=
          outer.key(i) * sum_over(axes.first(axes.size() - 1), encoding, data + (i * outer.stride));
    }
    return total;
  }
  static constexpr std::uint32_t kOne = 1;
  static constexpr Side kSingle{.extent = 1, .stride = 0, .keys = &kOne};
  if (axes.empty()) return keyed_sum(encoding, data, kSingle, kSingle);
  const auto of_rows = [&](const std::byte* first_row, const Side& rows) {
    return over_blocks(axes[0], first_row, [&](const std::byte* corner, const Side& columns) {
      return keyed_sum(encoding, corner, rows, columns);
    });
  };
  return axes.size() == 1 ? of_rows(data, kSingle) : over_blocks(axes[1], data, of_rows);
}

std::uint64_t sum_in_memory_order(std::span<Axis> axes, const Encoding& encoding,
                                  const std::byte* data, Share share) {
  std::ranges::sort(axes, {}, [](const Axis& axis) { return std::abs(axis.stride); });
  // An expanded dimension multiplies every term by the sum of its keys.
  std::uint64_t factor = 1;
  for (; !axes.empty() && axes.front().stride == 0; axes = axes.subspan(1)) {
    std::uint64_t keys = 0;
    for (std::int64_t i = 0; i < axes.front().extent; ++i) keys += axes.front().key(i);
    factor *= keys;
  }
  // A plane of few rows, such as a 3x3 filter, would not repay its call.
  if (axes.size() > 2) {
    const auto tall =
        std::find_if(axes.begin() + 1, axes.end(), [](const Axis& a) { return a.extent >= 8; });
    if (tall != axes.end()) std::rotate(axes.begin() + 1, tall, tall + 1);
  }
  if (axes.empty() && share.index > 0) return 0;
  if (!axes.empty()) axes.back().narrow_to(share, axes.size() == 1 ? kKeyBlock : 1);
  return factor * sum_over(axes, encoding, data);
}

template <class T>
T element_at(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

// Cuts values that come in logical order into a sketch's blocks.
template <class T>
class Sketcher {
 public:
  explicit Sketcher(std::uint64_t first_block) : block_(first_block) {}

  // `read` gives an element as a T. With `native`, that is how it lies in memory.
  template <class Read>
  void add(std::span<const Axis> axes, const std::byte* data, bool native, const Read& read) {
    const Axis axis = axes.empty() ? Axis{.extent = 1, .stride = 0, .number = 0} : axes.back();
    if (axes.size() > 1) {
      for (std::int64_t i = 0; i < axis.extent; ++i) {
        add(axes.first(axes.size() - 1), data + (i * axis.stride), native, read);
      }
      return;
    }
    const bool in_place = native && axis.stride == sizeof(T);
    data += axis.begin * axis.stride;
    for (auto left = static_cast<std::size_t>(axis.extent - axis.begin); left > 0;) {
      const std::size_t count = std::min(left, kSketchBlock - held_);
      if (in_place && count == kSketchBlock) {
        add_block(reinterpret_cast<const T*>(data), count, block_++, totals_);
      } else {
        hold(data, axis.stride, count, in_place, read);
      }
      data += static_cast<std::int64_t>(count) * axis.stride;
      left -= count;
    }
  }

  Sketch finish() {
    while (held_ % kSketchLanes != 0) buffer_[held_++] = 0;
    if (held_ > 0) add_block(buffer_.data(), held_, block_, totals_);
    const auto total = [](const LaneSums::Lanes& lanes) {
      return std::accumulate(lanes.begin(), lanes.end(), 0.0);
    };
    Sketch sketch{.norm = std::sqrt(total(totals_.squares))};
    std::ranges::transform(totals_.sums, sketch.sums.begin(), total);
    return sketch;
  }

 private:
  template <class Read>
  void hold(const std::byte* data, std::int64_t stride, std::size_t count, bool in_place,
            const Read& read) {
    T* const free = buffer_.data() + held_;
    if (in_place) {
      std::memcpy(free, data, count * sizeof(T));
    } else {
      for (std::size_t i = 0; i < count; ++i, data += stride) free[i] = read(data);
    }
    held_ = (held_ + count) % kSketchBlock;
    if (held_ == 0) add_block(buffer_.data(), kSketchBlock, block_++, totals_);
  }

  std::array<T, kSketchBlock> buffer_;
  std::size_t held_ = 0;
  std::uint64_t block_;
  LaneSums totals_;
};

template <class T, class Read>
Sketch sketch_with(std::span<const Axis> axes, const void* data, bool native, const Read& read) {
  Sketcher<T> sketcher(axes.empty() ? 0 : axes.front().begin / kSketchBlock);
  sketcher.add(axes, static_cast<const std::byte*>(data), native, read);
  return sketcher.finish();
}

// Makes one axis of neighbours that step through memory as one.
std::span<Axis> joined(std::span<Axis> axes) {
  std::size_t count = 0;
  for (const Axis axis : axes) {
    if (count > 0 && axis.stride == axes[count - 1].stride * axes[count - 1].extent) {
      axes[count - 1].extent *= axis.extent;
    } else {
      axes[count++] = axis;
    }
  }
  return axes.first(count);
}

}  // namespace

std::uint64_t sum_of_share(Format format, const void* data, Extents shape, Extents strides,
                           Share share) {
  if (has_no_elements(shape)) return 0;
  const Encoding encoding = fingerprint::encoding_of(format);
  Axes axes(shape, strides, encoding.bytes);
  return sum_in_memory_order(axes.all(), encoding, static_cast<const std::byte*>(data), share);
}

std::uint64_t fingerprint_from(std::uint64_t sum, Format format, Extents shape) {
  return fingerprint::hash_from(sum, format, shape);
}

std::uint64_t fingerprint_of(Format format, const void* data, Extents shape, Extents strides) {
  return fingerprint_from(sum_of_share(format, data, shape, strides, {}), format, shape);
}

std::uint64_t fingerprint_of(const Tensor& tensor) {
  return fingerprint_of(tensor.format(), tensor.data(), tensor.shape(), tensor.strides());
}

Sketch sketch_of(Format format, const void* data, Extents shape, Extents strides) {
  return sketch_of_share(format, data, shape, strides, {});
}

// Only evenly spaced elements are shared out. Any others are all in the first share.
Sketch sketch_of_share(Format format, const void* data, Extents shape, Extents strides,
                       Share share) {
  if (has_no_elements(shape)) return {};
  Axes storage(shape, strides, size_of(format));
  const std::span<Axis> axes = joined(storage.all());
  if (axes.size() != 1 && share.index > 0) return {};
  if (axes.size() == 1) axes.front().narrow_to(share, kSketchBlock);
  switch (format) {
    case Format::float32:
      return sketch_with<float>(axes, data, true,
                                [](const std::byte* at) { return element_at<float>(at); });
    case Format::bfloat16:
      return sketch_with<float>(axes, data, false, [](const std::byte* at) {
        return std::bit_cast<float>(std::uint32_t{element_at<std::uint16_t>(at)} << 16);
      });
    default:
      return sketch_with<double>(axes, data, format == Format::float64,
                                 [format](const std::byte* at) { return load(format, at); });
  }
}

Sketch sketch_of(const Tensor& tensor) {
  return sketch_of(tensor.format(), tensor.data(), tensor.shape(), tensor.strides());
}

std::string form_of(Format format, const Shape& shape) {
  return std::string(name_of(format)) + " " + shape_text(shape);
}

}  // namespace samebits::record
