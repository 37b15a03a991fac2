#include "trace/aten/pointwise/exact.h"

#include <cstring>

#include "core/error.h"
#include "core/views.h"
#include "verdict/element.h"

namespace samebits::aten::pointwise {
namespace {

enum class Match : std::uint8_t { exact, through_float32, flushed, wrong };

template <class Bits>
Bits bits_at(const Row& row, std::size_t i) {
  Bits bits;
  std::memcpy(&bits, row.at(i), sizeof bits);
  return bits;
}

template <class Got, class Source, class Convert>
std::size_t run_of(const Row& got, const Row& source, std::size_t length, Convert convert) {
  std::size_t i = 0;
  while (i < length && bits_at<Got>(got, i) == convert(bits_at<Source>(source, i))) ++i;
  return i;
}

std::size_t run_of_equal_bits(const Row& got, const Row& source, std::size_t length) {
  const bool dense = got.step == got.width;
  if (dense && source.step == got.step &&
      std::memcmp(got.first, source.first, length * got.step) == 0) {
    return length;
  }
  if (dense && source.step == 0 && std::memcmp(got.first, source.first, got.width) == 0 &&
      std::memcmp(got.first, got.at(1), (length - 1) * got.step) == 0) {
    return length;
  }
  const std::identity same;
  if (got.width == 1) return run_of<std::uint8_t, std::uint8_t>(got, source, length, same);
  if (got.width == 2) return run_of<std::uint16_t, std::uint16_t>(got, source, length, same);
  if (got.width == 4) return run_of<std::uint32_t, std::uint32_t>(got, source, length, same);
  return run_of<std::uint64_t, std::uint64_t>(got, source, length, same);
}

// These two know only zero and float16's normal range, and otherwise give what no result equals.
constexpr std::uint64_t kNoBits = ~std::uint64_t{0};
constexpr std::uint32_t kBiasGap = (127 - 15) << 23;

std::uint64_t half_bits_of(std::uint32_t bits) {
  const std::uint32_t size = bits & 0x7fffffff;
  if (size != 0 && (size < 0x38800000 || size >= 0x47800000)) return kNoBits;
  const std::uint32_t rounded =
      size == 0 ? 0 : (size - kBiasGap + 0xfff + ((size >> 13) & 1)) >> 13;
  return ((bits >> 16) & 0x8000) | rounded;
}

std::uint64_t single_bits_of(std::uint32_t bits) {
  const std::uint32_t size = bits & 0x7fff;
  if (size != 0 && (size < 0x400 || size >= 0x7c00)) return kNoBits;
  return ((bits & 0x8000) << 16) | (size == 0 ? 0 : (size << 13) + kBiasGap);
}

// How many leading elements are plainly right. It may stop early, and knows only the commonest
// pairs of formats.
std::size_t plain_run(const Row& got, const Row& source, std::size_t length) {
  if (got.format == source.format) return run_of_equal_bits(got, source, length);
  if (got.format == Format::bfloat16 && source.format == Format::float32) {
    return run_of<std::uint16_t, std::uint32_t>(got, source, length, [](std::uint32_t bits) {
      // The carry would turn some NaNs into other values. No 16 bits equal what they give here.
      const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
      return is_nan ? bits : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
    });
  }
  if (got.format == Format::float32 && source.format == Format::bfloat16) {
    return run_of<std::uint32_t, std::uint16_t>(got, source, length,
                                                [](std::uint32_t bits) { return bits << 16; });
  }
  if (got.format == Format::float16 && source.format == Format::float32) {
    return run_of<std::uint16_t, std::uint32_t>(got, source, length, half_bits_of);
  }
  if (got.format == Format::float32 && source.format == Format::float16) {
    return run_of<std::uint32_t, std::uint16_t>(got, source, length, single_bits_of);
  }
  return 0;
}

// C++ leaves the conversion undefined where the whole part does not fit.
bool is_integer_cast(const Row& got, const Row& source) {
  if (!is_float(source.format)) return got.integer(0) == wrapped(source.integer(0), got.format);
  const double value = source.number(0);
  if (got.format == Format::boolean) return (got.integer(0) != 0) == (value != 0);
  if (!(value >= -0x1p63 && value < 0x1p63)) return true;
  const auto whole = static_cast<std::int64_t>(value);
  return got.integer(0) == whole || wrapped(whole, got.format) != whole;
}

// PyTorch's narrow types are made from a float, on every device, so wider values round twice.
Match match_of(const Row& got, const Row& source) {
  if (!is_float(got.format)) return is_integer_cast(got, source) ? Match::exact : Match::wrong;
  const double result = got.number(0);
  const double value = source.number(0);
  const Grid grid = grid_of(got.format);
  if (distance(result, grid.round(value)) == 0) return Match::exact;
  // An int64 may have been rounded on its way to `value`.
  const double single =
      is_float(source.format) ? kFloat32.round(value) : static_cast<float>(source.integer(0));
  if (got.format != Format::float64 && result == grid.round(single)) {
    return got.format == Format::float32 ? Match::exact : Match::through_float32;
  }
  if (is_8_bit_float(got.format)) {
    // Overflow gives NaN or saturates. The last code of float8_e4m3fn's grid means NaN.
    const double largest = got.format == Format::float8_e4m3fn ? 448 : grid.largest();
    const bool overflows = std::abs(grid.round(single)) > largest;
    if (overflows && (std::isnan(result) || result == std::copysign(largest, value))) {
      return Match::exact;
    }
  }
  const bool tiny = grid.is_subnormal(value) || kFloat32.is_subnormal(value);
  return result == 0 && tiny && got.format != source.format ? Match::flushed : Match::wrong;
}

Judgement judgement_of(Match match) {
  if (match == Match::through_float32) {
    return {.verdict = Verdict::rounding, .detail = "the cast rounds to float32 first"};
  }
  if (match == Match::flushed) {
    return {.verdict = Verdict::precision,
            .cause = "flush-to-zero",
            .detail = "the cast turns a subnormal into zero"};
  }
  return {.verdict = Verdict::bug,
          .detail = "this result has one right value, and differs from it"};
}

}  // namespace

bool is_cast_of(const Row& got, const Row& source) {
  return plain_run(got, source, 1) == 1 || match_of(got, source) <= Match::through_float32;
}

ExactResult::ExactResult(Binder& binder, Ref result)
    : binder_(binder), result_(std::move(result)), tensor_(binder.result_tensor(result_)) {}

void ExactResult::expect(const Tensor& part, const Tensor& source) {
  for_each_row(
      {part, broadcast(source, part.shape())},
      [&](std::span<const Row> rows, std::size_t length) { expect(rows[0], rows[1], length); });
}

void ExactResult::expect_where(const Tensor& mask, bool set, const Tensor& source) {
  if (size_of(mask.format()) != 1) throw Unsupported("the mask does not hold flags");
  const auto visit = [&](std::span<const Row> rows, std::size_t length) {
    const auto is_chosen = [&](std::size_t i) { return (*rows[2].at(i) != std::byte{0}) == set; };
    for (std::size_t first = 0, last = 0; first < length; first = ++last) {
      while (last < length && is_chosen(last)) ++last;
      if (last > first) expect(rows[0].from(first), rows[1].from(first), last - first);
    }
  };
  for_each_row({tensor_, broadcast(source, tensor_.shape()), broadcast(mask, tensor_.shape())},
               visit);
}

void ExactResult::expect(const Row& got, const Row& source, std::size_t length) {
  for (std::size_t i = 0; i < length && judgement_.verdict != Verdict::bug;) {
    i += plain_run(got.from(i), source.from(i), length - i);
    if (i == length) return;
    const Row one = got.from(i);
    if (const Match match = match_of(one, source.from(i)); match != Match::exact) {
      note(one, source.number(i), judgement_of(match));
    }
    // In a fill, whatever repeats this element has been judged with it.
    const Row repeated{one.first, 0, one.format, one.width};
    i += source.step == 0 ? run_of_equal_bits(one, repeated, length - i) : 1;
  }
}

void ExactResult::expect_integer(const Row& got, std::int64_t truth) {
  if (got.integer(0) != truth) note(got, static_cast<double>(truth), judgement_of(Match::wrong));
}

void ExactResult::note(const Row& got, double truth, Judgement judgement) {
  if (judgement.gravity() <= judgement_.gravity()) return;
  const double error = distance(got.number(0), truth);
  const double nearest = is_float(got.format) ? grid_of(got.format).round(truth) : truth;
  judgement.worst = Element{
      .output = result_.text(),
      .index = logical_index(tensor_, got.first),
      .got = got.number(0),
      .truth = truth,
      .float64 = truth,
      .error = error,
      .allowance = judgement.verdict == Verdict::rounding ? error : distance(nearest, truth)};
  judgement_ = std::move(judgement);
}

}  // namespace samebits::aten::pointwise
