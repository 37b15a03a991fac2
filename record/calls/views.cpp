#include "record/calls/views.h"

#include <atomic>
#include <bit>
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

// A large tensor is read in shares that fit a core's cache, for the hash and then for the sketch.
struct Shares {
  static constexpr std::int64_t kLeastBytes = std::int64_t{1} << 16;
  static constexpr std::int64_t kMost = 64;

  Format format;
  const std::byte* data;
  Extents shape;
  Extents strides;
  calls::Wants wants;
  std::int64_t count;
  std::span<Sketch> sketches;
  std::atomic<std::uint64_t> sum = 0;

  // PyTorch gives each thread one run of a tensor, so that is the run which its cache holds.
  void work(int thread, int threads) {
    std::uint64_t own = 0;
    for (std::int64_t i = count * thread / threads; i < count * (thread + 1) / threads; ++i) {
      if (wants.hash) own += sum_of_share(format, data, shape, strides, {i, count});
      if (wants.sketch) sketches[i] = sketch_of_share(format, data, shape, strides, {i, count});
    }
    sum += own;
  }
};

calls::Summary summary_at(Format format, const std::byte* data, Extents shape, Extents strides,
                          calls::Wants wants, calls::Team team) {
  const auto bytes = std::accumulate(shape.begin(), shape.end(),
                                     static_cast<std::int64_t>(size_of(format)), std::multiplies());
  const auto count = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
      std::clamp<std::int64_t>(bytes / Shares::kLeastBytes, 1, Shares::kMost)));
  thread_local std::array<Sketch, Shares::kMost> sketches;
  Shares shares{format, data, shape, strides, wants, count, sketches};
  if (team != nullptr && wants.in_parallel && count > 1) {
    team([](void* own, int thread,
            int threads) { static_cast<Shares*>(own)->work(thread, threads); },
         &shares);
  } else {
    shares.work(0, 1);
  }
  calls::Summary summary;
  if (wants.hash) summary.hash = fingerprint_from(shares.sum, format, shape);
  for (const Sketch& sketch : shares.sketches.first(wants.sketch ? count : 0)) {
    summary.norm = count == 1
                       ? sketch.norm
                       : std::sqrt((summary.norm * summary.norm) + (sketch.norm * sketch.norm));
    std::ranges::transform(summary.sums, sketch.sums, summary.sums.begin(), std::plus());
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

calls::Summary summary_of(const View& view, calls::Wants wants, calls::Team team) {
  const std::byte* data = view.memory + (view.offset * element_bytes(view));
  if (!view.complex) {
    return summary_at(view.format, data, shape_of(view), {view.strides, shape_of(view).size()},
                      wants, team);
  }
  Shape shape(view.shape, view.shape + view.rank);
  Shape strides(view.strides, view.strides + view.rank);
  for (std::int64_t& stride : strides) stride *= 2;
  shape.push_back(2);
  strides.push_back(1);
  return summary_at(view.format, data, shape, strides, wants, team);
}

}  // namespace samebits::record
