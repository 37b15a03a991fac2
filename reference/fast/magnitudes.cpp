#include "reference/fast/magnitudes.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/fast/magnitudes.cpp"
#include <hwy/foreach_target.h>
// The rest of Highway must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace samebits::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Clearing a number's last set bit takes away its lowest power of two, unless that is all of it.
template <class D, class T = hn::TFromD<D>>
HWY_INLINE void take(D d, T* elements, hn::Vec<D>& count, hn::Vec<D>& spacing) {
  const hn::RebindToUnsigned<D> as_bits;
  const auto infinity = hn::Set(d, std::numeric_limits<T>::infinity());
  const auto size = hn::Abs(hn::LoadU(d, elements));
  hn::StoreU(size, d, elements);
  const auto bits = hn::BitCast(as_bits, size);
  const auto rest = hn::BitCast(d, hn::And(bits, hn::Sub(bits, hn::Set(as_bits, 1))));
  const auto lowest =
      hn::Sub(size, hn::IfThenZeroElse(hn::Eq(hn::And(size, infinity), size), rest));
  const auto zero = hn::Eq(size, hn::Zero(d));
  count = hn::Add(count, hn::IfThenZeroElse(zero, hn::Set(d, 1)));
  spacing = hn::IfThenElse(hn::AndNot(zero, hn::Lt(lowest, spacing)), lowest, spacing);
}

// Both take whole vectors from `first` on, and return where they stopped.
template <class D, class T>
std::size_t along_row(D d, T* row, std::size_t first, std::size_t columns, T& count, T& spacing) {
  auto counts = hn::Zero(d);
  auto spacings = hn::Set(d, spacing);
  for (; first + hn::Lanes(d) <= columns; first += hn::Lanes(d)) {
    take(d, row + first, counts, spacings);
  }
  count += hn::GetLane(hn::SumOfLanes(d, counts));
  spacing = hn::GetLane(hn::MinOfLanes(d, spacings));
  return first;
}

template <class D, class T>
std::size_t into_columns(D d, T* row, std::size_t first, Occupancy<T>& found) {
  const std::size_t columns = found.count.size();
  T* counts = found.count.data();
  T* spacings = found.spacing.data();
  for (; first + hn::Lanes(d) <= columns; first += hn::Lanes(d)) {
    auto count = hn::LoadU(d, counts + first);
    auto spacing = hn::LoadU(d, spacings + first);
    take(d, row + first, count, spacing);
    hn::StoreU(count, d, counts + first);
    hn::StoreU(spacing, d, spacings + first);
  }
  return first;
}

template <class T>
Occupancy<T> take_all(T* matrix, std::size_t rows, std::size_t columns, bool of_rows) {
  const hn::ScalableTag<T> wide;
  const hn::CappedTag<T, 1> single;
  const std::size_t lanes = of_rows ? rows : columns;
  Occupancy<T> found{std::vector<T>(lanes),
                     std::vector<T>(lanes, std::numeric_limits<T>::infinity())};
  for (std::size_t i = 0; i < rows; ++i) {
    T* row = matrix + (i * columns);
    if (of_rows) {
      const std::size_t rest = along_row(wide, row, 0, columns, found.count[i], found.spacing[i]);
      along_row(single, row, rest, columns, found.count[i], found.spacing[i]);
    } else {
      into_columns(single, row, into_columns(wide, row, 0, found), found);
    }
  }
  return found;
}

}  // namespace

Occupancy<float> of_floats(float* matrix, std::size_t rows, std::size_t columns, bool of_rows) {
  return take_all(matrix, rows, columns, of_rows);
}

Occupancy<double> of_doubles(double* matrix, std::size_t rows, std::size_t columns, bool of_rows) {
  return take_all(matrix, rows, columns, of_rows);
}

}  // namespace samebits::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace samebits {

HWY_EXPORT(of_floats);
HWY_EXPORT(of_doubles);

Occupancy<float> take_magnitudes(float* matrix, std::size_t rows, std::size_t columns,
                                 bool of_rows) {
  return HWY_DYNAMIC_DISPATCH(of_floats)(matrix, rows, columns, of_rows);
}

Occupancy<double> take_magnitudes(double* matrix, std::size_t rows, std::size_t columns,
                                  bool of_rows) {
  return HWY_DYNAMIC_DISPATCH(of_doubles)(matrix, rows, columns, of_rows);
}

}  // namespace samebits
#endif
