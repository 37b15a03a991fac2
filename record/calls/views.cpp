#include "record/calls/views.h"

#include <numeric>

#include "record/fingerprint.h"

namespace samebits::record {
namespace {

void visit_stretches(const View& view, int dim, int dense_from, std::int64_t start,
                     std::int64_t length,
                     const std::function<void(std::int64_t, std::int64_t)>& visit) {
  if (dim == dense_from) return visit(start, length);
  for (std::int64_t i = 0; i < view.shape[dim]; ++i) {
    visit_stretches(view, dim + 1, dense_from, start + (i * view.strides[dim]), length, visit);
  }
}

calls::Summary summary_at(Format format, const std::byte* data, Extents shape, Extents strides,
                          calls::Wants wants) {
  calls::Summary summary;
  if (wants.hash) summary.hash = fingerprint_of(format, data, shape, strides);
  if (wants.sketch) {
    const Sketch sketch = sketch_of(format, data, shape, strides);
    summary.norm = sketch.norm;
    summary.sums = sketch.sums;
  }
  if (wants.number) summary.number = load(format, data);
  return summary;
}

}  // namespace

std::int64_t elements_of(const View& view) {
  return std::accumulate(view.shape, view.shape + view.rank, std::int64_t{1}, std::multiplies());
}

std::int64_t element_bytes(const View& view) {
  return static_cast<std::int64_t>(size_of(view.format)) * (view.complex ? 2 : 1);
}

std::uint64_t form_hash(const View& view) {
  std::uint64_t hash = chained(static_cast<std::uint64_t>(view.format), view.complex ? 1 : 0);
  for (const std::int64_t extent : shape_of(view)) hash = chained(hash, extent);
  return hash;
}

std::uint64_t geometry_of(const View& view) {
  std::uint64_t hash = chained(form_hash(view), view.offset);
  for (int dim = 0; dim < view.rank; ++dim) {
    if (view.shape[dim] > 1) hash = chained(hash, view.strides[dim]);
  }
  return hash;
}

std::string form_of(const View& view) {
  Shape shape(view.shape, view.shape + view.rank);
  if (view.complex) shape.push_back(2);
  return form_of(view.format, shape);
}

bool covers_storage(const View& view) {
  for (int dim = 0; dim < view.rank; ++dim) {
    if (view.shape[dim] > 1 && view.strides[dim] == 0) return false;
  }
  return elements_of(view) * element_bytes(view) == view.bytes;
}

void for_each_stretch(const View& view,
                      const std::function<void(std::int64_t, std::int64_t)>& visit) {
  if (elements_of(view) == 0) return;
  int dim = view.rank;
  std::int64_t length = 1;
  while (dim > 0 && (view.shape[dim - 1] == 1 || view.strides[dim - 1] == length)) {
    length *= view.shape[--dim];
  }
  visit_stretches(view, 0, dim, view.offset, length, visit);
}

calls::Summary summary_of(const View& view, calls::Wants wants) {
  const std::byte* data = view.memory + (view.offset * element_bytes(view));
  if (!view.complex) {
    return summary_at(view.format, data, shape_of(view), {view.strides, shape_of(view).size()},
                      wants);
  }
  Shape shape(view.shape, view.shape + view.rank);
  Shape strides(view.strides, view.strides + view.rank);
  for (std::int64_t& stride : strides) stride *= 2;
  shape.push_back(2);
  strides.push_back(1);
  return summary_at(view.format, data, shape, strides, wants);
}

}  // namespace samebits::record
