#include "record/fingerprint_loops.h"

#include <cstring>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "record/fingerprint_loops.cpp"
#include <hwy/foreach_target.h>
// The rest of Highway must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace samebits::record::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using fingerprint::kHighKey;
using fingerprint::kSketchLanes;

constexpr std::uint64_t kMagnitude = 0x7fffffffffffffff;
constexpr std::uint64_t kInfinity = 0x7ff0000000000000;

template <class T>
HWY_INLINE std::uint64_t word_at(const Encoding& encoding, const std::byte* element) {
  T bits;
  std::memcpy(&bits, element, sizeof bits);
  if constexpr (sizeof(T) == 8) {
    if (encoding.mask != 0 && (bits & kMagnitude) > kInfinity) bits = ~T{0};
    return (bits & 0xffffffff) + (kHighKey * (bits >> 32));
  } else {
    return (static_cast<std::int32_t>(bits) & encoding.mask) > encoding.largest ? 0xffffffff : bits;
  }
}

template <class T>
std::uint64_t one_by_one(Encoding encoding, const std::byte* data, Side rows, Side columns) {
  std::uint64_t total = 0;
  for (std::int64_t i = 0; i < rows.extent; ++i, data += rows.stride) {
    std::uint64_t row = 0;
    for (std::int64_t j = 0; j < columns.extent; ++j) {
      row += word_at<T>(encoding, data + (j * columns.stride)) * columns.keys[j];
    }
    total += row * rows.keys[i];
  }
  return total;
}

#if HWY_TARGET != HWY_SCALAR
// The products of 64-bit lanes' low halves.
template <class V>
HWY_INLINE V low_product(V a, V b) {
  const hn::Repartition<std::uint32_t, hn::DFromV<V>> halves;
  return hn::MulEven(hn::BitCast(halves, a), hn::BitCast(halves, b));
}

// Adds the terms of one element for each lane of `keys`. Only 64-bit elements have a `high` part.
template <class T, class D, class V>
HWY_INLINE void add_terms(D d, const Encoding& encoding, const T* elements, hn::Vec<D> keys, V& low,
                          V& high) {
  const hn::DFromV<V> wide;
  if constexpr (sizeof(T) == 8) {
    V words = hn::LoadU(wide, elements);
    if (encoding.mask != 0) {
      const hn::RebindToSigned<decltype(wide)> signs;
      const V room = hn::Sub(hn::Set(wide, kInfinity), hn::And(words, hn::Set(wide, kMagnitude)));
      words = hn::Or(words, hn::BitCast(wide, hn::BroadcastSignBit(hn::BitCast(signs, room))));
    }
    const V wide_keys = hn::PromoteTo(wide, keys);
    low = hn::Add(low, low_product(words, wide_keys));
    high = hn::Add(high, low_product(hn::ShiftRight<32>(words), wide_keys));
  } else {
    const hn::RebindToSigned<D> signs;
    hn::Vec<decltype(signs)> bits;
    if constexpr (sizeof(T) == 4) {
      bits = hn::BitCast(signs, hn::LoadU(d, elements));
    } else {
      bits = hn::PromoteTo(signs, hn::LoadU(hn::Rebind<T, D>(), elements));
    }
    const auto nan =
        hn::Gt(hn::And(bits, hn::Set(signs, encoding.mask)), hn::Set(signs, encoding.largest));
    const V words = hn::BitCast(wide, hn::Or(bits, hn::VecFromMask(signs, nan)));
    const V pairs = hn::BitCast(wide, keys);
    const V odd = low_product(hn::ShiftRight<32>(words), hn::ShiftRight<32>(pairs));
    low = hn::Add(low, hn::Add(low_product(words, pairs), odd));
  }
}

// The columns are adjacent, and at least as many as d has lanes.
template <class T, class Wide, class D>
std::uint64_t by_vectors(Wide wide, D d, Encoding encoding, const std::byte* data, Side rows,
                         Side columns) {
  const std::size_t lanes = hn::Lanes(d);
  // A row's last vector ends with the row, and has keys of zero where it overlaps the one before.
  const std::size_t last = static_cast<std::size_t>(columns.extent) - lanes;
  const auto last_keys = hn::IfThenZeroElse(hn::FirstN(d, (lanes - (last % lanes)) % lanes),
                                            hn::LoadU(d, columns.keys + last));
  const auto add_row = [wide](auto& total, auto row, std::uint64_t key) HWY_ATTR {
    const auto keys = hn::Set(wide, key);
    const auto upper = hn::ShiftLeft<32>(low_product(hn::ShiftRight<32>(row), keys));
    total = hn::Add(total, hn::Add(low_product(row, keys), upper));
  };
  auto all_low = hn::Zero(wide);
  auto all_high = hn::Zero(wide);
  for (std::int64_t i = 0; i < rows.extent; ++i, data += rows.stride) {
    const T* row = reinterpret_cast<const T*>(data);
    auto low = hn::Zero(wide);
    auto high = hn::Zero(wide);
    for (std::size_t j = 0; j < last; j += lanes) {
      add_terms(d, encoding, row + j, hn::LoadU(d, columns.keys + j), low, high);
    }
    add_terms(d, encoding, row + last, last_keys, low, high);
    add_row(all_low, low, rows.keys[i]);
    if constexpr (sizeof(T) == 8) add_row(all_high, high, rows.keys[i]);
  }
  return hn::GetLane(hn::SumOfLanes(wide, all_low)) +
         (kHighKey * hn::GetLane(hn::SumOfLanes(wide, all_high)));
}

template <class T, class Wide>
using KeysFor = std::conditional_t<sizeof(T) == 8, hn::Rebind<std::uint32_t, Wide>,
                                   hn::Repartition<std::uint32_t, Wide>>;
#endif

template <class T>
std::uint64_t sum_as(const Encoding& encoding, const std::byte* data, const Side& rows,
                     const Side& columns) {
#if HWY_TARGET != HWY_SCALAR
  if (columns.stride == sizeof(T)) {
    const auto count = static_cast<std::size_t>(columns.extent);
    const hn::ScalableTag<std::uint64_t> full;
    if (const KeysFor<T, hn::ScalableTag<std::uint64_t>> d; count >= hn::Lanes(d)) {
      return by_vectors<T>(full, d, encoding, data, rows, columns);
    }
    const hn::Full128<std::uint64_t> narrow;
    if (const KeysFor<T, hn::Full128<std::uint64_t>> d; count >= hn::Lanes(d)) {
      return by_vectors<T>(narrow, d, encoding, data, rows, columns);
    }
  }
#endif
  return columns.extent < 4 ? one_by_one<T>(encoding, data, columns, rows)
                            : one_by_one<T>(encoding, data, rows, columns);
}

constexpr auto kInnerSigns = [] {
  std::array<double, fingerprint::kSketchBlock> signs{};
  for (std::size_t i = 0; i < signs.size(); ++i) signs[i] = fingerprint::inner_sign(i);
  return signs;
}();

// Four vectors of these hold no more than the sketch's lanes.
using Doubles = hn::CappedTag<double, kSketchLanes / 4>;

template <bool kScreened, class T>
HWY_INLINE void add_values(const T* values, std::size_t place, hn::Vec<Doubles>& sum,
                           hn::Vec<Doubles>& squares) {
  const Doubles d;
  hn::Vec<Doubles> x;
  if constexpr (std::is_same_v<T, float>) {
    x = hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, Doubles>(), values + place));
  } else {
    x = hn::LoadU(d, values + place);
  }
  if constexpr (kScreened) {
    x = hn::IfThenElseZero(hn::Lt(hn::Abs(x), hn::Set(d, fingerprint::kSketchLimit)), x);
  }
  sum = hn::Add(sum, hn::Mul(x, hn::LoadU(d, kInnerSigns.data() + place)));
  squares = hn::Add(squares, hn::Mul(x, x));
}

// False if the values need screening.
template <bool kScreened, class T>
bool sum_lanes(const T* values, std::size_t count, double* sums, double* squares) {
  const Doubles d;
  const std::size_t n = hn::Lanes(d);
  bool small = true;
  for (std::size_t lane = 0; lane < kSketchLanes; lane += 4 * n) {
    auto s0 = hn::Zero(d), s1 = s0, s2 = s0, s3 = s0, q0 = s0, q1 = s0, q2 = s0, q3 = s0;
    for (std::size_t i = lane; i < count; i += kSketchLanes) {
      add_values<kScreened>(values, i, s0, q0);
      add_values<kScreened>(values, i + n, s1, q1);
      add_values<kScreened>(values, i + (2 * n), s2, q2);
      add_values<kScreened>(values, i + (3 * n), s3, q3);
    }
    const auto keep = [&](std::size_t first, auto sum, auto square) HWY_ATTR {
      hn::StoreU(sum, d, sums + first);
      hn::StoreU(square, d, squares + first);
      const auto limit = hn::Set(d, fingerprint::kSketchLimit * fingerprint::kSketchLimit);
      small = small && hn::AllTrue(d, hn::Lt(square, limit));
    };
    keep(lane, s0, q0);
    keep(lane + n, s1, q1);
    keep(lane + (2 * n), s2, q2);
    keep(lane + (3 * n), s3, q3);
  }
  return small;
}

template <class T>
void add_block_of(const T* values, std::size_t count, std::uint64_t block, LaneSums& totals) {
  LaneSums::Lanes sums;
  LaneSums::Lanes squares;
  if (!sum_lanes<false>(values, count, sums.data(), squares.data())) {
    sum_lanes<true>(values, count, sums.data(), squares.data());
  }
  const Doubles d;
  const hn::RebindToUnsigned<Doubles> bits;
  const auto lane_bits = hn::Shl(hn::Set(bits, 1), hn::Iota(bits, 0));
  const std::uint64_t signs = fingerprint::outer_signs(block);
  for (std::size_t lane = 0; lane < kSketchLanes; lane += hn::Lanes(d)) {
    const auto add = [&](LaneSums::Lanes& total, auto term) HWY_ATTR {
      hn::StoreU(hn::Add(hn::LoadU(d, &total[lane]), term), d, &total[lane]);
    };
    add(totals.squares, hn::LoadU(d, &squares[lane]));
    const auto sum = hn::LoadU(d, &sums[lane]);
    for (std::size_t i = 0; i < totals.sums.size(); ++i) {
      const auto minus =
          hn::TestBit(hn::Set(bits, signs >> ((i * kSketchLanes) + lane)), lane_bits);
      add(totals.sums[i], hn::IfThenElse(hn::RebindMask(d, minus), hn::Neg(sum), sum));
    }
  }
}

}  // namespace

std::uint64_t sum_plane(const Encoding& encoding, const std::byte* data, const Side& rows,
                        const Side& columns) {
  switch (encoding.bytes) {
    case 1:
      return sum_as<std::uint8_t>(encoding, data, rows, columns);
    case 2:
      return sum_as<std::uint16_t>(encoding, data, rows, columns);
    case 4:
      return sum_as<std::uint32_t>(encoding, data, rows, columns);
    default:
      return sum_as<std::uint64_t>(encoding, data, rows, columns);
  }
}

void add_floats(const float* values, std::size_t count, std::uint64_t block, LaneSums& totals) {
  add_block_of(values, count, block, totals);
}

void add_doubles(const double* values, std::size_t count, std::uint64_t block, LaneSums& totals) {
  add_block_of(values, count, block, totals);
}

}  // namespace samebits::record::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace samebits::record {

HWY_EXPORT(sum_plane);
HWY_EXPORT(add_floats);
HWY_EXPORT(add_doubles);

std::uint64_t keyed_sum(const Encoding& encoding, const std::byte* data, const Side& rows,
                        const Side& columns) {
  return HWY_DYNAMIC_DISPATCH(sum_plane)(encoding, data, rows, columns);
}

void add_block(const float* values, std::size_t count, std::uint64_t block, LaneSums& totals) {
  HWY_DYNAMIC_DISPATCH(add_floats)(values, count, block, totals);
}

void add_block(const double* values, std::size_t count, std::uint64_t block, LaneSums& totals) {
  HWY_DYNAMIC_DISPATCH(add_doubles)(values, count, block, totals);
}

}  // namespace samebits::record
#endif
