// Turns a square of elements over in registers. Part of product_loops.cpp.

// Lane i of the result is lane Choice::of(i) of a and then b.
template <class Choice, class V, int... kLane>
HWY_INLINE V shuffled(V a, V b, std::integer_sequence<int, kLane...> /*all*/) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, Choice::of(kLane)...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Choice::of(kLane)...});
#endif
}

// The even blocks of kSize lanes from a and b in turn, or the odd ones.
template <int kCount, int kSize, int kOdd>
struct Blocks {
  static constexpr int of(int lane) {
    return (lane & ~kSize) + (kOdd * kSize) + ((lane & kSize) == 0 ? 0 : kCount);
  }
};

// The first two of every four lanes from a and b in turn, or the last two.
template <int kCount, int kSize, int kOdd>
struct Zipped {
  static constexpr int of(int lane) {
    return (lane & ~3) + (2 * kOdd) + (lane % 4 / 2) + (lane % 2 * kCount);
  }
};

// Pairs each row with the one that is kSize further.
template <template <int, int, int> class Choice, int kSize, class V>
HWY_INLINE void exchange(V* rows) {
  constexpr int kCount = kLanesOf<V>;
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) {
    if ((i & kSize) != 0) continue;
    const V a = rows[i];
    const V b = rows[i + kSize];
    rows[i] = shuffled<Choice<kCount, kSize, 0>>(a, b, std::make_integer_sequence<int, kCount>());
    rows[i + kSize] =
        shuffled<Choice<kCount, kSize, 1>>(a, b, std::make_integer_sequence<int, kCount>());
  }
}

// Blocks of more than kSize lanes are in place already.
template <class V, int kSize = kLanesOf<V> / 2>
HWY_INLINE void transpose([[maybe_unused]] V* rows) {
  if constexpr (kSize == 2 && sizeof(LaneOf<V>) == sizeof(float)) {
    // Each of these shuffles is one cheap instruction, which exchanging single floats is not.
    exchange<Zipped, 1>(rows);
    exchange<Blocks, 2>(rows);
#pragma GCC unroll 4
    for (int i = 0; i < kLanesOf<V>; i += 4) std::swap(rows[i + 1], rows[i + 2]);
  } else if constexpr (kSize > 0) {
    exchange<Blocks, kSize>(rows);
    transpose<V, kSize / 2>(rows);
  }
}

// The transpose of the square whose rows are `step` apart. Loading halves spares the dearest round
// of shuffles.
template <class V>
HWY_INLINE void load_transposed(const LaneOf<V>* row, Index step, V* square) {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  constexpr int kHalf = kLanesOf<V> / 2;
  const hn::Half<TagOf<V>> half;
  const Index far = kHalf * step;
#pragma GCC unroll 8
  for (int i = 0; i < kHalf; ++i, row += step) {
    asm("" : "+r"(row));  // else each row gets a pointer of its own, and they spill
#pragma GCC unroll 2
    for (int column = 0; column <= kHalf; column += kHalf) {
      square[i + column] = from_highway<V>(hn::Combine(
          TagOf<V>(), hn::LoadU(half, row + far + column), hn::LoadU(half, row + column)));
    }
  }
  transpose<V, kHalf / 2>(square);
#else
#pragma GCC unroll 4
  for (int i = 0; i < kLanesOf<V>; ++i) square[i] = load<V>(row + (i * step));
  transpose(square);
#endif
}
