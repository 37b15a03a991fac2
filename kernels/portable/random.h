// Dropout and random draws. An element's random bits depend on the seed, the draw's number and
// its logical index, and never on the layout or on who computes it.
#pragma once

// Random123 marks its functions for the device only in nvcc's device pass unless told otherwise.
#if defined(__CUDACC__) && !defined(R123_CUDA_DEVICE)
#define R123_CUDA_DEVICE __host__ __device__
#endif
// Its SSE types go unused, and their intrinsics' headers are slow to compile.
#define R123_USE_SSE 0
#include <Random123/philox.h>

#include <cstdint>

#include "kernels/portable/definitions.h"
#include "kernels/portable/view.h"

namespace samebits::portable {

inline constexpr Index kWordsPerBlock = 4;

struct Draw {
  std::uint64_t seed = 0;
  std::uint64_t number = 0;  // of draws since seeding

  // This draw, as a generator that then stands for the next.
  Draw take() { return {seed, number++}; }

  // Philox4x32-10 with the seed as key and (block, number) as counter, low words first.
  [[nodiscard]] SAMEBITS_PORTABLE philox4x32_ctr_t words(Index block) const {
    const auto place = static_cast<std::uint64_t>(block);
    const philox4x32_ctr_t counter = {{low(place), high(place), low(number), high(number)}};
    const philox4x32_key_t key = {{low(seed), high(seed)}};
    return philox4x32_R(10, counter, key);
  }

  // Words 0 and 1 of a block, or 2 and 3, the first as the low half.
  SAMEBITS_PORTABLE static std::uint64_t pair(const philox4x32_ctr_t& words, int first) {
    return (std::uint64_t{words.v[first + 1]} << 32) | words.v[first];
  }

  // In (0, 1): the middle of one of 2^52 equal parts.
  SAMEBITS_PORTABLE static double fraction(std::uint64_t bits) {
    return (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
  }

 private:
  SAMEBITS_PORTABLE static std::uint32_t low(std::uint64_t x) {
    return static_cast<std::uint32_t>(x);
  }
  SAMEBITS_PORTABLE static std::uint32_t high(std::uint64_t x) { return low(x >> 32); }
};

// out = in * factor, forward and backward alike. Element i uses word i % 4 of block i / 4. As in
// PyTorch, a dropped element is multiplied by zero, so an infinity or NaN gives NaN.
struct Dropout {
  View in;    // all ones if absent
  View out;   // may be `in`
  View mask;  // if present, 1 where an element is kept
  Draw draw;
  std::uint64_t threshold = 0;  // floor(p * 2^32): lower words are dropped
  double scale = 1;             // 1 / (1 - p)

  void set_rate(double p) {
    threshold = static_cast<std::uint64_t>(p * 0x1p32);
    scale = p < 1 ? 1 / (1 - p) : 0;
  }

  [[nodiscard]] SAMEBITS_PORTABLE Index slots() const {
    return pieces(out.size, Index{kWordsPerBlock});
  }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index block) const {
    const philox4x32_ctr_t words = draw.words(block);
    const Index first = block * kWordsPerBlock;
    for (Index i = 0; i < kWordsPerBlock && first + i < out.size; ++i) {
      const bool kept = words.v[i] >= threshold;
      const auto factor = static_cast<Real>(kept ? scale : 0);
      out.write(first + i, in.present() ? in.read<Real>(first + i) * factor : factor);
      if (mask.present()) mask.store_integer(mask.offset_of(first + i), kept ? 1 : 0);
    }
  }
};

// Element i takes as many bits as its format holds from words 0 and 1 of block i, as u in [0, 1).
// It is low + (high - low) * u in double, rounded to `Real` and then to the format, or `low` if
// that reaches `high`.
struct Uniform {
  View out;
  Draw draw;
  double low = 0;
  double high = 1;
  int precision = 0;

  [[nodiscard]] SAMEBITS_PORTABLE Index slots() const { return out.size; }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index index) const {
    const std::uint64_t bits = Draw::pair(draw.words(index), 0);
    const double unit = static_cast<double>(bits >> (64 - precision)) /
                        static_cast<double>(std::uint64_t{1} << precision);
    out.write(index, static_cast<Real>(low + ((high - low) * unit)));
    if (out.read<Real>(index) >= high) out.write(index, static_cast<Real>(low));
  }
};

// Element i takes fractions u and v from block i, and is shift + scale * x in double.
struct Variates {
  enum class Law : std::uint8_t {
    normal,       // x = sqrt(-2 ln u) sin(2 pi v)
    exponential,  // x = -ln u
  };

  View out;
  Draw draw;
  Law law = Law::normal;
  double shift = 0;
  double scale = 1;

  [[nodiscard]] SAMEBITS_PORTABLE Index slots() const { return out.size; }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index index) const {
    const philox4x32_ctr_t words = draw.words(index);
    double x = -scalar::log(Draw::fraction(Draw::pair(words, 0)));
    if (law == Law::normal) {
      const double quarters = 4 * Draw::fraction(Draw::pair(words, 2));
      const double whole = scalar::nearest(quarters);
      x = root(2 * x) * scalar::sine_of_quarters(whole, quarters - whole);
    }
    out.write(index, shift + (scale * x));
  }
};

// Element i is `least` plus the 128 bits of block i modulo `count`, so no skew can show.
struct Integers {
  View out;
  Draw draw;
  std::int64_t least = 0;
  std::uint64_t count = 0;  // 0 stands for 2^64

  [[nodiscard]] SAMEBITS_PORTABLE Index slots() const { return out.size; }

  template <class Real>
  SAMEBITS_PORTABLE void run(Index index) const {
    const philox4x32_ctr_t words = draw.words(index);
    const std::uint64_t above = count == 0 ? Draw::pair(words, 0) : remainder_of(words);
    const auto value = static_cast<std::int64_t>(static_cast<std::uint64_t>(least) + above);
    if (is_floating(out.storage)) {
      out.write(index, static_cast<double>(value));
    } else {
      out.store_integer(out.offset_of(index), value);
    }
  }

  // By words, or else by bits. nvcc's own 128-bit division starts from an approximate reciprocal.
  [[nodiscard]] SAMEBITS_PORTABLE std::uint64_t remainder_of(const philox4x32_ctr_t& words) const {
    std::uint64_t rest = Draw::pair(words, 2) % count;
    if (count >> 32 == 0)
      return (((((rest << 32) | words.v[1]) % count) << 32) | words.v[0]) % count;
    for (int bit = 63; bit >= 0; --bit) {
      const bool carries = rest >> 63 != 0;
      rest = (rest << 1) | ((Draw::pair(words, 0) >> bit) & 1);
      if (carries || rest >= count) rest -= count;
    }
    return rest;
  }
};

}  // namespace samebits::portable
