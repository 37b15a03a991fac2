#include "record/calls/memory.h"

#include <algorithm>

namespace samebits::record {
namespace {

constexpr std::int64_t kMostCoveredElements = std::int64_t{1} << 26;

}  // namespace

bool Coverage::add(const View& view) {
  last_ = geometry_of(view);
  if (element_bytes_ == 0 && view.bytes / element_bytes(view) <= kMostCoveredElements) {
    element_bytes_ = element_bytes(view);
    missing_ = view.bytes / element_bytes_;
    written_.resize(static_cast<std::size_t>(missing_));
  }
  if (element_bytes(view) != element_bytes_) return false;
  for_each_stretch(view, [&](std::int64_t first, std::int64_t length) {
    const auto start = written_.begin() + first;
    missing_ -= std::count(start, start + length, 0);
    std::fill_n(start, length, 1);
  });
  return missing_ == 0;
}

bool Coverage::has(const View& view) const {
  if (geometry_of(view) == last_ || elements_of(view) == 0) return true;
  if (element_bytes(view) != element_bytes_) return false;
  bool all = true;
  for_each_stretch(view, [&](std::int64_t first, std::int64_t length) {
    const auto start = written_.begin() + first;
    all = all && std::count(start, start + length, 0) == 0;
  });
  return all;
}

WholeView::WholeView(const View& view, std::uint64_t hash)
    : geometry(geometry_of(view)), hash(view.rank <= kMostDimensions ? hash : 0), view_(view) {
  std::copy_n(view.shape, std::min(view.rank, kMostDimensions), shape_.begin());
  std::copy_n(view.strides, std::min(view.rank, kMostDimensions), strides_.begin());
}

View WholeView::within(View other) const {
  other.offset = view_.offset;
  other.rank = view_.rank;
  other.shape = shape_.data();
  other.strides = strides_.data();
  other.format = view_.format;
  other.complex = view_.complex;
  return other;
}

}  // namespace samebits::record
