#include "suites/digits.h"

#include <sstream>

namespace samebits {
namespace {

// Each image's pixels, then its digit. suites/data/README.md has the credit.
const std::vector<double>& digits() {
  static const std::vector<double> values = [] {
    std::istringstream text(
#include "embedded/digits.inc"
    );
    std::vector<double> parsed;
    for (int value = 0; text >> value; text.ignore()) parsed.push_back(value);
    return parsed;
  }();
  return values;
}

}  // namespace

Tensors digit_batches(std::int64_t steps, std::int64_t batch, Format format) {
  std::vector<double> images;
  std::vector<double> labels;
  for (std::int64_t sample = 0; sample < steps * batch; ++sample) {
    const auto row = digits().begin() + (sample * (kPixels + 1) % std::ssize(digits()));
    for (std::int64_t i = 0; i < kPixels; ++i) images.push_back(row[i] / 16);
    labels.push_back(row[kPixels]);
  }
  return {{"images", Tensor::of(format, {steps, batch, kPixels}, images)},
          {"labels", Tensor::of(Format::int64, {steps, batch}, labels)}};
}

}  // namespace samebits
