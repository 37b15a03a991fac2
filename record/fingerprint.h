// A tensor's hash and sketch. They are the same on every machine and device, whatever the strides.
// core/fingerprint_definition.h defines both. Neither allocates.
#pragma once

#include "core/tensor.h"
#include "record/step.h"

namespace samebits::record {

// One for each dimension. Strides count elements, and may be zero or negative.
using Extents = std::span<const std::int64_t>;

// Never 0. All NaNs count as one value, and the two zeros as two.
std::uint64_t fingerprint_of(Format format, const void* data, Extents shape, Extents strides);
std::uint64_t fingerprint_of(const Tensor& tensor);

// Of a floating-point tensor. Always finite: infinities and NaNs count as zero.
Sketch sketch_of(Format format, const void* data, Extents shape, Extents strides);
Sketch sketch_of(const Tensor& tensor);

// One of `count` disjoint sets of a tensor's elements, for threads to read side by side.
struct Share {
  std::int64_t index = 0;
  std::int64_t count = 1;
};
// The shares' sums add up to the one that gives the hash, and their sketches to the sketch.
std::uint64_t sum_of_share(Format format, const void* data, Extents shape, Extents strides,
                           Share share);
std::uint64_t fingerprint_from(std::uint64_t sum, Format format, Extents shape);
Sketch sketch_of_share(Format format, const void* data, Extents shape, Extents strides,
                       Share share);

// "float32 32x128"
std::string form_of(Format format, const Shape& shape);

}  // namespace samebits::record
