// Seeded inputs. They are made from integers and IEEE basic operations alone, never from libm or
// <random>, so every machine makes the same bits.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/tensor.h"

namespace samebits {

// Philox4x64-10, keyed by a name.
class Random {
 public:
  explicit Random(std::string_view name);

  std::uint64_t bits();
  // In [0, bound).
  std::size_t below(std::size_t bound) { return bits() % bound; }
  double sign() { return (bits() & 1) != 0 ? -1 : 1; }
  // In [0, 1), with 53 random bits.
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  // Bell-shaped around zero, never zero, inside (-3, 3), with variance 1.
  double bell();

  template <class T>
  void shuffle(std::span<T> items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

 private:
  std::uint64_t key_;
  std::uint64_t counter_ = 0;
  std::array<std::uint64_t, 4> block_{};
};

enum class Data : std::uint8_t {
  ordinary,    // bell-shaped around zero
  cancelling,  // large values that cancel in pairs, among ordinary ones
  wide,        // magnitudes spread over many binades
  subnormal,   // below and just above the least normal value
  nonfinite,   // ordinary, with infinities and NaNs
  tiny,        // ordinary, scaled down to about the size of Adam's epsilon
  offset,      // a mean far larger than the spread
  constant,    // 0.3 throughout, so that rounding errors do not average out
  stepped,     // 4 in the first half and -4 in the second: large partial sums, a small total
  huge,        // in the four largest binades
};

enum class Layout : std::uint8_t {
  contiguous,
  transposed,     // the last two dimensions swapped in memory
  sliced,         // every second element of a larger tensor
  misaligned,     // starts one element past a 64-byte boundary
  channels_last,  // the second dimension innermost in memory
};

std::string_view name_of(Data data);
std::string_view name_of(Layout layout);

// `lanes` runs of `length` values of the format, one after another. A lane is what an operation
// reduces over, and each has the data's character by itself.
std::vector<double> make_values(Data data, Format format, std::size_t lanes, std::size_t length,
                                Random& random);

// The same values in another layout. Gaps hold NaN, so that a stray read shows.
Tensor laid_out(const Tensor& tensor, Layout layout);

}  // namespace samebits
