// Chains (portable/matmul.h) in registers. Part of product_loops.cpp.

// NOLINTBEGIN(*-avoid-c-arrays): std::array would drop a vector type's attributes

// The double sum is rounded again only if it is subnormal or halfway between two floats. Without
// the instruction, the C library takes a hundred times as long.
[[maybe_unused]] HWY_INLINE float fused_in_software(float a, float b, float c) {
#ifndef __FP_FAST_FMAF
  const double sum = (double{a} * b) + c;
  const bool doubtful =
      (bits_of(sum) & 0x1fffffff) == 0x10000000 || (magnitude(sum) < 0x1p-126 && sum != 0);
  if (HWY_LIKELY(!doubtful)) return static_cast<float>(sum);
#endif
  return portable::fused(a, b, c);
}

[[maybe_unused]] HWY_INLINE double fused_in_software(double a, double b, double c) {
  return portable::fused(a, b, c);
}

template <class V>
HWY_INLINE V fused(LaneOf<V> a, V b, V c) {
#if HWY_TARGET == HWY_SCALAR
  return fused_in_software(a, b, c);
#elif HWY_TARGET == HWY_SSE4  // where Highway's MulAdd rounds twice
  for (int i = 0; i < kLanesOf<V>; ++i) c[i] = fused_in_software(a, b[i], c[i]);
  return c;
#else
  return from_highway<V>(hn::MulAdd(hn::Set(TagOf<V>(), a), to_highway(b), to_highway(c)));
#endif
}

// As many sums as leave registers for a row of b and one element of a.
constexpr int kTileRows = 6;
constexpr int kTileVectors = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_SSE4 ? 2 : 4;

template <class Real>
constexpr Index kTileColumns = Index{kTileVectors} * kLanes<Real>;

enum class Ending : std::uint8_t {
  paused,  // the chain goes on later, so `out` gets it as it is
  first,   // it is the first of its group
  later,   // it is added to `out`
};

template <class Real>
struct Tile {
  const Real* a = nullptr;
  Index a_row_step = 0;
  Index a_step = 0;         // along the depth
  const Real* b = nullptr;  // whole vectors are read
  Index b_step = 0;
  Index depth = 0;
  const Real* paused = nullptr;  // the chains so far, in rows of kMostColumnsOfFewRows
  Real* out = nullptr;
  Index out_step = 0;
  Index columns = 0;
  Ending ending = Ending::first;
};

template <class V, class Real>
HWY_INLINE void end_chain(V chain, Ending ending, Real* out, Index count) {
  if (ending == Ending::later) chain = load_up_to<V>(out, count) + chain;
  if (ending == Ending::first) chain = V{} + chain;
  store_up_to(chain, out, count);
}

template <class Real, int kRows, int kVectors>
void run_tile(const Tile<Real>& given) {
  using V = Pack<Real>;
  constexpr Index kCount = kLanes<Real>;
  const Tile<Real> tile = given;
  V sums[kRows][kVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    const Index at = (i / kVectors * ProductBlock::kMostColumnsOfFewRows) + (i % kVectors * kCount);
    sums[i / kVectors][i % kVectors] = tile.paused == nullptr ? V{} : load<V>(tile.paused + at);
  }
  // A large result has left the nearer caches since its last chain.
  if (tile.ending != Ending::paused) {
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      __builtin_prefetch(tile.out + (i * tile.out_step));
      __builtin_prefetch(tile.out + (i * tile.out_step) + tile.columns - 1);
    }
  }
  const Real* a = tile.a;
  const Real* b = tile.b;
#pragma GCC unroll 2
  for (Index k = 0; k < tile.depth; ++k, a += tile.a_step, b += tile.b_step) {
    V line[kVectors];
#pragma GCC unroll 8
    for (int j = 0; j < kVectors; ++j) line[j] = load<V>(b + (j * kCount));
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) {
      const Real factor = a[i * tile.a_row_step];
#pragma GCC unroll 8
      for (int j = 0; j < kVectors; ++j) sums[i][j] = fused(factor, line[j], sums[i][j]);
    }
  }
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kVectors; ++i) {
    const Index column = i % kVectors * kCount;
    end_chain(sums[i / kVectors][i % kVectors], tile.ending,
              tile.out + (i / kVectors * tile.out_step) + column,
              i % kVectors == kVectors - 1 ? tile.columns - column : kCount);
  }
}

template <class Real, int... kShape>
constexpr auto tile_loops(std::integer_sequence<int, kShape...> /*all*/) {
  return std::array{run_tile<Real, (kShape / kTileVectors) + 1, (kShape % kTileVectors) + 1>...};
}

template <class Real>
HWY_INLINE void run_tile(const Tile<Real>& tile, Index rows) {
  static constexpr auto kLoops =
      tile_loops<Real>(std::make_integer_sequence<int, kTileRows * kTileVectors>());
  kLoops[((rows - 1) * kTileVectors) + ((tile.columns - 1) / kLanes<Real>)](tile);
}

// A chain for a few rows and kGroups vectors of columns, where each column of b lies together and
// `b_step` leads to the next. Squares of b are turned over in registers and never stored.
template <class Real, int kRows, int kGroups>
void run_turned_tile(const Tile<Real>& given) {
  using V = Pack<Real>;
  constexpr Index kCount = kLanes<Real>;
  const Tile<Real> tile = given;
  V sums[kGroups][kRows] = {};
  for (Index k = 0; k < tile.depth; k += kCount) {
    const Real* b = tile.b + k;
#pragma GCC unroll 2
    for (int group = 0; group < kGroups; ++group) {
      V square[kCount];
      load_transposed(b, tile.b_step, square);
      b += kCount * tile.b_step;
#pragma GCC unroll 128
      for (int j = 0; j < kCount * kRows; ++j) {
        V& sum = sums[group][j % kRows];
        sum = fused(tile.a[(j % kRows * kChainTerms) + k + (j / kRows)], square[j / kRows], sum);
      }
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kGroups * kRows; ++i) {
    end_chain(sums[i / kRows][i % kRows], tile.ending,
              tile.out + (i % kRows * tile.out_step) + (i / kRows * kCount), kCount);
  }
}

// With one or two rows, a second group keeps the processor busy while a sum is on its way. But
// columns that are whole pages apart share one set of the cache, and more of them than it has ways
// push each other's half-read lines out.
constexpr int kMostRowsOfTwoGroups = 2;

template <class Real>
constexpr int turned_groups(Index rows, Index b_step) {
  constexpr Index kLineBytes = 64;
  constexpr Index kPageBytes = 4096;
  constexpr Index kWays = 8;
  const bool crowded = sizeof(Pack<Real>) < kLineBytes && 2 * kLanes<Real> > kWays &&
                       b_step * Index{sizeof(Real)} % kPageBytes == 0;
  return rows <= kMostRowsOfTwoGroups && !crowded ? 2 : 1;
}

template <class Real, int kGroups, int... kRow>
constexpr auto turned_loops(std::integer_sequence<int, kRow...> /*all*/) {
  return std::array{run_turned_tile<Real, kRow + 1, kGroups>...};
}

// `a` has rows of kChainTerms, and the depth is a multiple of the lanes.
template <class Real>
HWY_INLINE void run_turned_tile(const Tile<Real>& tile, Index rows, int groups) {
  static constexpr auto kOfOne =
      turned_loops<Real, 1>(std::make_integer_sequence<int, ProductBlock::kFewRows>());
  static constexpr auto kOfTwo =
      turned_loops<Real, 2>(std::make_integer_sequence<int, kMostRowsOfTwoGroups>());
  (groups == 2 ? kOfTwo[rows - 1] : kOfOne[rows - 1])(tile);
}

// NOLINTEND(*-avoid-c-arrays)
