// A tensor's hash and sketch. They are the same on every machine and device, whatever the strides.
// record/fingerprint/definition.h defines both. Neither allocates.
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

// "float32 32x128"
std::string form_of(Format format, const Shape& shape);

}  // namespace samebits::record
