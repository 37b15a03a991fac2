#include "record/fingerprint.h"

#include <cmath>

#include "core/hash.h"

namespace samebits::record {

std::uint64_t fingerprint_of(const Tensor& tensor) { return Hash().add(tensor).value() | 1; }

Sketch sketch_of(const Tensor& tensor) {
  Sketch sketch;
  std::uint64_t signs = 0;
  for (const double value : tensor.values()) {
    signs = (signs * 6364136223846793005) + 1442695040888963407;
    sketch.norm += value * value;
    for (std::size_t i = 0; i < sketch.sums.size(); ++i) {
      sketch.sums[i] += ((signs >> (63 - i)) & 1) != 0 ? value : -value;
    }
  }
  sketch.norm = std::sqrt(sketch.norm);
  return sketch;
}

std::string form_of(Format format, const Shape& shape) {
  return std::string(name_of(format)) + " " + shape_text(shape);
}

}  // namespace samebits::record
