#include "kernels/torch/hook/device_fingerprint.h"

#include <ATen/ops/from_blob.h>
#include <ATen/record_function.h>

#include <cmath>
#include <numeric>

#include "core/fingerprint_definition.h"
#include "kernels/torch/hook/values.h"

namespace samebits::hook {
namespace {

using fingerprint::kKeyBlock;

// The program's memory, without its autograd history or version counter. A complex number's parts
// are a last dimension.
at::Tensor alias_of(const calls::View& view, at::Device device) {
  const std::int64_t parts = view.complex ? 2 : 1;
  std::vector<std::int64_t> shape(view.shape, view.shape + view.rank);
  std::vector<std::int64_t> strides(view.strides, view.strides + view.rank);
  for (std::int64_t& stride : strides) stride *= parts;
  if (view.complex) {
    shape.push_back(2);
    strides.push_back(1);
  }
  const std::int64_t start = view.offset * parts * static_cast<std::int64_t>(size_of(view.format));
  return at::from_blob(const_cast<std::byte*>(view.memory) + start, shape, strides,
                       at::dtype(scalar_type_of(view.format)).device(device));
}

template <class T>
at::Tensor uploaded(std::vector<T> values, at::Device device) {
  constexpr at::ScalarType kType = std::is_integral_v<T> ? at::kLong : at::kDouble;
  return at::from_blob(values.data(), {std::ssize(values)}, at::dtype(kType))
      .to(device, kType, /*non_blocking=*/false, /*copy=*/true);
}

// The keys of one of a piece's dimensions.
struct KeyRun {
  std::size_t dimension;
  std::int64_t first = 0;
  bool of_blocks = false;  // each index stands for kKeyBlock of the dimension's

  [[nodiscard]] std::uint64_t key(std::int64_t index) const {
    index += first;
    if (of_blocks) return fingerprint::far_key(dimension, index);
    return fingerprint::near_key(dimension, index % kKeyBlock) *
           fingerprint::far_key(dimension, index / kKeyBlock);
  }
};

// ATen's int64 products and sums wrap around, which gives the sum modulo 2^64.
class DeviceHasher {
 public:
  DeviceHasher(Format format, std::int64_t piece)
      : encoding_(fingerprint::encoding_of(format)), most_(piece) {}

  [[nodiscard]] std::uint64_t sum(const at::Tensor& values) const {
    constexpr std::array kIntegers{at::kByte, at::kShort, at::kInt, at::kLong};
    const at::Tensor bits = values.view(kIntegers.at(std::countr_zero(encoding_.bytes))).squeeze();
    std::vector<KeyRun> runs;
    for (auto d = static_cast<std::size_t>(bits.dim()); d-- > 0;) runs.push_back({d});
    return sum(bits, std::move(runs));
  }

 private:
  // A long dimension becomes two, so that few keys need be sent to the device.
  [[nodiscard]] std::uint64_t sum(const at::Tensor& bits, std::vector<KeyRun> runs) const {
    for (std::int64_t d = 0; d < bits.dim(); ++d) {
      const std::int64_t extent = bits.size(d);
      if (extent <= kKeyBlock || runs[d].of_blocks) continue;
      const std::int64_t whole = extent - (extent % kKeyBlock);
      const std::uint64_t rest = whole == extent ? 0 : sum_from(bits, runs, d, whole);
      const KeyRun blocks{runs[d].dimension, 0, true};
      runs.insert(runs.begin() + d, blocks);
      return rest +
             sum(bits.narrow(d, 0, whole).unflatten(d, {whole / kKeyBlock, kKeyBlock}), runs);
    }
    if (bits.numel() <= most_) return sum_of_piece(bits, runs);
    const std::int64_t d = outermost(bits);
    const std::int64_t half = bits.size(d) / 2;
    return sum(bits.narrow(d, 0, half), runs) + sum_from(bits, runs, d, half);
  }

  static std::int64_t outermost(const at::Tensor& bits) {
    std::int64_t found = -1;
    for (std::int64_t d = 0; d < bits.dim(); ++d) {
      if (bits.size(d) > 1 && (found < 0 || bits.stride(d) > bits.stride(found))) found = d;
    }
    return found;
  }

  [[nodiscard]] std::uint64_t sum_from(const at::Tensor& bits, std::vector<KeyRun> runs,
                                       std::int64_t d, std::int64_t first) const {
    runs[d].first += first;
    return sum(bits.narrow(d, first, bits.size(d) - first), std::move(runs));
  }

  [[nodiscard]] at::Tensor words_of(const at::Tensor& bits) const {
    constexpr std::int64_t kLow = 0xffffffff;
    at::Tensor words = bits.to(at::kLong, /*non_blocking=*/false, /*copy=*/true);
    if (encoding_.bytes < 8) {
      words.bitwise_and_((std::int64_t{1} << (8 * encoding_.bytes)) - 1);
      if (encoding_.mask == 0) return words;
      return words.masked_fill_(bits.bitwise_and(encoding_.mask).gt(encoding_.largest), kLow);
    }
    if (encoding_.mask != 0) words.masked_fill_(bits.view(at::kDouble).isnan(), -1);
    const at::Tensor high = words.bitwise_right_shift(32).bitwise_and_(kLow);
    return words.bitwise_and_(kLow).add_(high, static_cast<std::int64_t>(fingerprint::kHighKey));
  }

  [[nodiscard]] std::uint64_t sum_of_piece(const at::Tensor& bits,
                                           const std::vector<KeyRun>& runs) const {
    std::vector<std::uint64_t> all_keys;
    for (std::int64_t d = 0; d < bits.dim(); ++d) {
      for (std::int64_t i = 0; i < bits.size(d); ++i) all_keys.push_back(runs[d].key(i));
    }
    std::int64_t end = std::ssize(all_keys);
    const at::Tensor keys = end == 0 ? at::Tensor() : uploaded(std::move(all_keys), bits.device());
    at::Tensor terms = words_of(bits);
    for (std::int64_t d = bits.dim(); d-- > 0;) {
      end -= bits.size(d);
      terms = terms.mul_(keys.narrow(0, end, bits.size(d))).sum(d);
    }
    return static_cast<std::uint64_t>(terms.item<std::int64_t>());
  }

  fingerprint::Encoding encoding_;
  std::int64_t most_;
};

class DeviceSketcher {
 public:
  DeviceSketcher(at::Device device, std::int64_t piece) : most_(piece) {
    std::vector<double> signs(fingerprint::kSketchBlock);
    for (std::size_t i = 0; i < signs.size(); ++i) signs[i] = fingerprint::inner_sign(i);
    inner_signs_ = uploaded(std::move(signs), device).view({-1, kLanes});
    std::vector<std::int64_t> shifts(kSums * kLanes);
    std::iota(shifts.begin(), shifts.end(), 0);
    shifts_ = uploaded(std::move(shifts), device).view({kSums, kLanes});
    totals_ = inner_signs_.new_zeros({kSums + 1});
  }

  // The values follow those added before, in logical order.
  void add(const at::Tensor& values) {
    if (values.numel() <= most_) return add_piece(values);
    if (values.size(0) == 1) return add(values.select(0, 0));
    const std::int64_t half = values.size(0) / 2;
    add(values.narrow(0, 0, half));
    add(values.narrow(0, half, values.size(0) - half));
  }

  void finish(calls::Summary& summary) const {
    const at::Tensor totals = totals_.cpu();
    const auto* figures = totals.const_data_ptr<double>();
    std::copy_n(figures, kSums, summary.sums.begin());
    summary.norm = std::sqrt(figures[kSums]);
  }

 private:
  static constexpr std::int64_t kBlock = fingerprint::kSketchBlock;
  static constexpr std::int64_t kLanes = fingerprint::kSketchLanes;
  static constexpr std::int64_t kSums = fingerprint::kSketchSums;

  // Zeros fill the piece's first and last blocks.
  void add_piece(const at::Tensor& values) {
    const std::int64_t lead = added_ % kBlock;
    std::vector<std::uint64_t> signs((lead + values.numel() + kBlock - 1) / kBlock);
    for (std::size_t i = 0; i < signs.size(); ++i) {
      signs[i] = fingerprint::outer_signs((added_ / kBlock) + i);
    }
    added_ += values.numel();
    const at::Tensor blocks = totals_.new_zeros({std::ssize(signs), kBlock / kLanes, kLanes});
    blocks.view(-1).narrow(0, lead, values.numel()).view(values.sizes()).copy_(values);
    blocks.masked_fill_(blocks.abs().lt(fingerprint::kSketchLimit).logical_not_(), 0);
    totals_.select(0, kSums).add_(blocks.square().sum());
    const at::Tensor lanes = blocks.mul_(inner_signs_).sum(1, /*keepdim=*/true);
    const at::Tensor minus = uploaded(std::move(signs), values.device())
                                 .view({-1, 1, 1})
                                 .bitwise_right_shift(shifts_)
                                 .bitwise_and_(1);
    totals_.narrow(0, 0, kSums).add_(lanes.mul(minus.mul_(-2).add_(1)).sum(at::IntArrayRef{0, 2}));
  }

  std::int64_t most_;
  std::int64_t added_ = 0;
  at::Tensor inner_signs_;
  at::Tensor shifts_;
  at::Tensor totals_;  // the sums, and the sum of squares
};

}  // namespace

calls::Summary summary_on_device(const calls::View& view, calls::Wants wants, at::Device device,
                                 std::int64_t piece) {
  const c10::impl::ForceDispatchKeyGuard keys = plain_dispatch();
  const at::DisableRecordFunctionGuard unrecorded;
  const at::Tensor values = alias_of(view, device);
  calls::Summary summary;
  if (wants.hash) {
    summary.hash = fingerprint::hash_from(DeviceHasher(view.format, piece).sum(values), view.format,
                                          values.sizes().vec());
  }
  if (wants.sketch) {
    DeviceSketcher sketcher(device, piece);
    sketcher.add(values);
    sketcher.finish(summary);
  }
  if (wants.number) summary.number = values.as_strided({}, {}).to(at::kDouble).item<double>();
  return summary;
}

}  // namespace samebits::hook
