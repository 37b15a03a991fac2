#pragma once

#include "core/call.h"

namespace samebits {

inline constexpr std::int64_t kPixels = 64;
inline constexpr std::int64_t kClasses = 10;

// `images` (steps x batch x pixels) and `labels` (steps x batch) of handwritten digits.
Tensors digit_batches(std::int64_t steps, std::int64_t batch, Format format);

}  // namespace samebits
