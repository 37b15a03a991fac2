// Highway includes this file again for each target.
#include "kernels/cpu/loops.h"

#include "core/error.h"
#include "kernels/cpu/highway_targets.h"
#include "kernels/cpu/isa.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace samebits::cpu::HWY_NAMESPACE {
namespace {

#include "kernels/cpu/packs.inc"

using portable::Evaluation;
using portable::Formula;
using portable::kSumLanes;
using portable::Terms;

// NOLINTBEGIN(*-avoid-c-arrays): std::array would drop a vector type's attributes

template <Formula kFormula, int kInputs, class T, class V>
void map_rows(const MapRows& given) {
  const Index columns = given.columns;
  for (Index row = 0; row < given.rows; ++row) {
    V values[kInputs];
    const T* moving[kInputs];
#pragma GCC unroll 8
    for (int i = 0; i < kInputs; ++i) {
      const MapRows::Input& input = given.inputs[i];
      const T* const start = static_cast<const T*>(input.data) + (row * input.row_step);
      values[i] = splat<V>(input.repeats ? *start : input.constant);
      moving[i] = input.repeats ? nullptr : start;
    }
    T* const out = static_cast<T*>(given.out) + (row * given.row_step);
    for (Index at = 0; at < columns; at += kLanesOf<V>) {
#pragma GCC unroll 8
      for (int i = 0; i < kInputs; ++i) {
        if (moving[i] != nullptr) values[i] = load_up_to<V>(moving[i] + at, columns - at);
      }
      store_up_to(apply<kFormula>(values, std::make_index_sequence<kInputs>()), out + at,
                  columns - at);
    }
  }
}

template <Formula kFormula, int kInputs, Evaluation kEvaluation>
MapLoop map_loop_of(bool wide) {
  using Narrow = Pack<std::conditional_t<kEvaluation == Evaluation::native, float, double>>;
  return wide ? map_rows<kFormula, kInputs, double, Pack<double>>
              : map_rows<kFormula, kInputs, float, Narrow>;
}

MapLoop map_loop(Formula formula, bool wide) {
#define SAMEBITS_LOOP(name, inputs, evaluation) \
  map_loop_of<Formula::name, inputs, Evaluation::evaluation>,
  constexpr std::array kLoops{SAMEBITS_FORMULAS(SAMEBITS_LOOP)};
#undef SAMEBITS_LOOP
  return kLoops[static_cast<std::size_t>(formula)](wide);
}

// The first `count` terms from these addresses.
template <Terms kTerms, class V, class T>
HWY_INLINE V terms_at(const T* terms, const T* factors, V centre, Index count) {
  const V factor = kTerms == Terms::products ? load_up_to<V>(factors, count) : V{};
  const V all = term_of<kTerms>(load_up_to<V>(terms, count), factor, centre);
  if (HWY_LIKELY(count >= kLanesOf<V>)) return all;
  static constexpr LaneOf<V> kPlaces[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<V>(kPlaces) < static_cast<LaneOf<V>>(count) ? all : no_term<kTerms, V>();
}

// portable::fold_lanes, within one vector.
template <Terms kTerms, class V>
HWY_INLINE LaneOf<V> folded(V lanes) {
  if constexpr (kLanesOf<V> == 1) {
    return lanes;
  } else {
    Pack<LaneOf<V>, kLanesOf<V> / 2> halves[2];
    __builtin_memcpy(halves, &lanes, sizeof lanes);
    return folded<kTerms>(combine<kTerms>(halves[0], halves[1]));
  }
}

template <Terms kTerms, class T, class Real>
HWY_INLINE Real block_total(const T* terms, const T* factors, Real row_centre, Index count) {
  using V = Pack<Real>;
  constexpr int kVectors = kSumLanes / kLanes<Real>;
  const V centre = splat<V>(row_centre);
  V lanes[kVectors];
#pragma GCC unroll 16
  for (V& lane : lanes) lane = no_term<kTerms, V>();
  for (Index start = 0; start < count; start += kSumLanes) {
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) {
      const Index at = start + (Index{i} * kLanes<Real>);
      if (at >= count) continue;
      lanes[i] =
          combine<kTerms>(lanes[i], terms_at<kTerms>(terms + at, factors + at, centre, count - at));
    }
  }
#pragma GCC unroll 8
  for (int half = kVectors / 2; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < half; ++i) lanes[i] = combine<kTerms>(lanes[i], lanes[i + half]);
  }
  return folded<kTerms>(lanes[0]);
}

template <Terms kTerms, class T, class Real>
void sum_rows(const SumRows& rows) {
  for (Index block = 0; block < rows.blocks; ++block) {
    const Real centre =
        kTerms == Terms::deviations ? static_cast<const Real*>(rows.centres)[block] : 0;
    static_cast<Real*>(rows.totals)[block] = block_total<kTerms>(
        static_cast<const T*>(rows.terms) + (block * rows.term_step),
        static_cast<const T*>(rows.factors) + (block * rows.factor_step), centre, rows.count);
  }
}

// A lane that got no term changes nothing when it is folded in, so it is left out.
template <Terms kTerms, class T, class Real>
void sum_columns(const SumColumns& columns) {
  using V = Pack<Real>;
  const SumRows given = columns.blocks;
  alignas(64) Real lanes[kSumLanes][SumColumns::kMostBlocks];
  for (Index i = 0; i < given.count; ++i) {
    const T* const terms = static_cast<const T*>(given.terms) + columns.term_offsets[i];
    const T* const factors = static_cast<const T*>(given.factors) + columns.factor_offsets[i];
    Real* const lane = lanes[i % kSumLanes];
    for (Index at = 0; at < given.blocks; at += kLanes<Real>) {
      const Index left = given.blocks - at;
      const V centre = kTerms == Terms::deviations
                           ? load_up_to<V>(static_cast<const Real*>(given.centres) + at, left)
                           : V{};
      const V before = i < kSumLanes ? no_term<kTerms, V>() : load<V>(lane + at);
      store(combine<kTerms>(before, terms_at<kTerms>(terms + at, factors + at, centre, left)),
            lane + at);
    }
  }
  for (Index half = kSumLanes / 2; half > 0; half /= 2) {
    for (Index i = 0; i < half && i + half < given.count; ++i) {
      for (Index at = 0; at < given.blocks; at += kLanes<Real>) {
        store(combine<kTerms>(load<V>(lanes[i] + at), load<V>(lanes[i + half] + at)),
              lanes[i] + at);
      }
    }
  }
  __builtin_memcpy(given.totals, lanes[0], static_cast<std::size_t>(given.blocks) * sizeof(Real));
}

template <Terms kTerms>
SumLoops sum_loops_of(bool wide, bool wide_totals) {
  if (wide) return {sum_rows<kTerms, double, double>, sum_columns<kTerms, double, double>};
  if (wide_totals) return {sum_rows<kTerms, float, double>, sum_columns<kTerms, float, double>};
  return {sum_rows<kTerms, float, float>, sum_columns<kTerms, float, float>};
}

SumLoops sum_loops(Terms kind, bool wide, bool wide_totals) {
  constexpr std::array kLoops{sum_loops_of<Terms::values>, sum_loops_of<Terms::products>,
                              sum_loops_of<Terms::deviations>, sum_loops_of<Terms::largest>};
  return kLoops[static_cast<std::size_t>(kind)](wide, wide_totals);
}

// The arguments are copies, which no store can change.
template <class Real>
void adam_as(const portable::AdamScalars scalars, const AdamArrays arrays,
             Index count) {  // NOLINT(performance-*)
  using V = Pack<Real>;
  for (Index i = 0; i < count; i += kLanes<Real>) {
    const Index left = count - i;
    V p = load_up_to<V>(static_cast<Real*>(arrays.p) + i, left);
    V m = load_up_to<V>(static_cast<Real*>(arrays.m) + i, left);
    V v = load_up_to<V>(static_cast<Real*>(arrays.v) + i, left);
    V v_max = scalars.amsgrad ? load_up_to<V>(static_cast<Real*>(arrays.v_max) + i, left) : V{};
    adam_formula(scalars, load_up_to<V>(static_cast<const Real*>(arrays.g) + i, left), p, m, v,
                 v_max);
    store_up_to(p, static_cast<Real*>(arrays.p) + i, left);
    store_up_to(m, static_cast<Real*>(arrays.m) + i, left);
    store_up_to(v, static_cast<Real*>(arrays.v) + i, left);
    if (scalars.amsgrad) store_up_to(v_max, static_cast<Real*>(arrays.v_max) + i, left);
  }
}

void adam(const portable::AdamScalars& scalars, const AdamArrays& arrays, Index count, bool wide) {
  (wide ? adam_as<double> : adam_as<float>)(scalars, arrays, count);
}

// Plain loops of a fixed length, which the compiler turns into vector code.
void philox(const portable::Draw& draw, Index first, Index count, std::uint32_t* words) {
  constexpr int kBlocks = 16;
  const portable::Draw own = draw;
  for (Index start = 0; start < count;
       start += kBlocks, words += kBlocks * portable::kWordsPerBlock) {
    for (int block = 0; block < kBlocks; ++block) {
      const philox4x32_ctr_t four = own.words(first + start + block);
      for (int i = 0; i < portable::kWordsPerBlock; ++i)
        words[(block * portable::kWordsPerBlock) + i] = four.v[i];
    }
  }
}

// NOLINTEND(*-avoid-c-arrays)

Loops target_loops() {
  return {.target = HWY_TARGET,
          .map = map_loop,
          .sum = sum_loops,
          .adam = adam,
          .philox = philox,
          .product = product_loop_for(HWY_TARGET)};
}

}  // namespace
}  // namespace samebits::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace samebits::cpu {

Loops loops_for(std::string_view isa) {
  const std::int64_t target = isa_named(isa).target;
  const Loops loops = SAMEBITS_COMPILED_FOR(target, target_loops)();
  if (loops.target == target) return loops;
  throw Error("asked for " + std::string(isa) + ", but Highway ran " +
              hwy::TargetName(loops.target));
}

std::string highway_version() {
  return std::to_string(HWY_MAJOR) + "." + std::to_string(HWY_MINOR) + "." +
         std::to_string(HWY_PATCH);
}

}  // namespace samebits::cpu
#endif
