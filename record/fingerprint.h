// A tensor's hash and sketch. They are the same on every machine and device, whatever the strides.
#pragma once

#include "core/tensor.h"
#include "record/step.h"

namespace samebits::record {

// Never 0. All NaNs count as one value, and the two zeros as two.
std::uint64_t fingerprint_of(const Tensor& tensor);
// Of a floating-point tensor.
Sketch sketch_of(const Tensor& tensor);

// "float32 32x128"
std::string form_of(Format format, const Shape& shape);

}  // namespace samebits::record
