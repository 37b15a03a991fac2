// Vectors of float and double for one of Highway's targets; included inside its namespace.
//
// They are the compiler's own vector types, so that formulas can use operators. Highway does what
// has no operator. Lanes never meet except in an order that a portable header gives, so the width
// cannot change a bit.

namespace hn = hwy::HWY_NAMESPACE;

using portable::bits_of;
using portable::double_of;
using portable::LaneOf;
using portable::leftover;
using portable::root;
using portable::whole_part;

// A type needs a fixed size, so SVE uses its first 128 bits.
constexpr int kVectorBytes = HWY_TARGET == HWY_AVX3 ? 64 : (HWY_TARGET == HWY_AVX2 ? 32 : 16);

template <class T>
constexpr int kLanes = HWY_TARGET == HWY_SCALAR ? 1 : kVectorBytes / static_cast<int>(sizeof(T));

template <class T, int kCount>
struct Vector {
  typedef T Type __attribute__((vector_size(kCount * sizeof(T))));  // NOLINT(modernize-use-using)
};

template <class T>
struct Vector<T, 1> {
  using Type = T;
};

template <class T, int kCount = kLanes<T>>
using Pack = typename Vector<T, kCount>::Type;

template <class V>
constexpr int kLanesOf = sizeof(V) / sizeof(LaneOf<V>);  // NOLINT(bugprone-sizeof-expression): V may be a scalar

template <class V>
using TagOf = hn::CappedTag<LaneOf<V>, kLanesOf<V>>;

template <class V>
HWY_INLINE auto to_highway(const V& value) {
  return hn::LoadU(TagOf<V>(), reinterpret_cast<const LaneOf<V>*>(&value));
}

template <class V, class Theirs>
HWY_INLINE V from_highway(Theirs value) {
  V result;
  hn::StoreU(value, TagOf<V>(), reinterpret_cast<LaneOf<V>*>(&result));
  return result;
}

template <class To, class From>
HWY_INLINE To converted(From from) {
  if constexpr (std::is_same_v<To, From> || kLanesOf<To> == 1) {
    return static_cast<To>(from);
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return from_highway<To>(hn::PromoteTo(TagOf<To>(), to_highway(from)));
  } else {
    return from_highway<To>(hn::DemoteTo(TagOf<To>(), to_highway(from)));
  }
}

// As many elements as V has lanes, in V's type.
template <class V, class T>
HWY_INLINE V load(const T* from) {
  Pack<T, kLanesOf<V>> stored;
  __builtin_memcpy(&stored, from, sizeof stored);
  return converted<V>(stored);
}

template <class V, class T>
HWY_INLINE void store(V value, T* to) {
  const auto stored = converted<Pack<T, kLanesOf<V>>>(value);
  __builtin_memcpy(to, &stored, sizeof stored);
}

// The first `count` lanes, and zeros. No other memory is touched.
template <class V, class T>
HWY_INLINE V load_first(const T* from, Index count) {
  using Stored = Pack<T, kLanesOf<V>>;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  const auto mask = hn::FirstN(TagOf<Stored>(), static_cast<std::size_t>(count));
  return converted<V>(from_highway<Stored>(hn::MaskedLoad(mask, TagOf<Stored>(), from)));
#else
  std::array<T, kLanesOf<Stored>> lanes{};
  for (int i = 0; i < kLanesOf<V>; ++i) lanes[i] = i < count ? from[i] : 0;
  return load<V>(lanes.data());
#endif
}

template <class V, class T>
HWY_INLINE void store_first(V value, T* to, Index count) {
  using Stored = Pack<T, kLanesOf<V>>;
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  const auto mask = hn::FirstN(TagOf<Stored>(), static_cast<std::size_t>(count));
  hn::BlendedStore(to_highway(converted<Stored>(value)), mask, TagOf<Stored>(), to);
#else
  std::array<T, kLanesOf<Stored>> lanes{};
  store(value, lanes.data());
  for (int i = 0; i < kLanesOf<V> && i < count; ++i) to[i] = lanes[i];
#endif
}

// `count` may be more than V's lanes.
template <class V, class T>
HWY_INLINE V load_up_to(const T* from, Index count) {
  return HWY_LIKELY(count >= kLanesOf<V>) ? load<V>(from) : load_first<V>(from, count);
}

template <class V, class T>
HWY_INLINE void store_up_to(V value, T* to, Index count) {
  if (HWY_LIKELY(count >= kLanesOf<V>)) return store(value, to);
  store_first(value, to, count);
}

#if HWY_TARGET != HWY_SCALAR
HWY_INLINE Pack<float> root(Pack<float> x) {
  return from_highway<Pack<float>>(hn::Sqrt(to_highway(x)));
}
HWY_INLINE Pack<double> root(Pack<double> x) {
  return from_highway<Pack<double>>(hn::Sqrt(to_highway(x)));
}
HWY_INLINE Pack<std::uint64_t> bits_of(Pack<double> x) {
  return reinterpret_cast<Pack<std::uint64_t>>(x);
}
HWY_INLINE Pack<double> double_of(Pack<std::uint64_t> bits) {
  return reinterpret_cast<Pack<double>>(bits);
}

template <class V>
HWY_INLINE V leftover(V a, V b) {
  for (int i = 0; i < kLanesOf<V>; ++i) a[i] = portable::leftover(a[i], b[i]);
  return a;
}

template <class V>
HWY_INLINE V whole_part(V x) {
  for (int i = 0; i < kLanesOf<V>; ++i) x[i] = portable::whole_part(x[i]);
  return x;
}
#endif

#include "kernels/portable/definitions.inc"
