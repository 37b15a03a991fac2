// What the rules that sum products say of a call, for the causes that only they can have.
#pragma once

#include <string>
#include <vector>

#include "core/call.h"

namespace samebits {

struct Multiplication {
  // Whose switches apply: a BLAS's, a convolution library's, or for a fused kernel that keeps its
  // own sums, only those that narrow operands.
  enum class Kind : std::uint8_t { none, product, convolution, fused };

  Kind kind = Kind::none;
  std::vector<std::string> operands;  // the inputs that a matrix unit may narrow
  bool may_mix_tiles = false;         // Winograd's algorithm and the FFT are legal forms
};

Multiplication multiplication_of(const Call& call);

}  // namespace samebits
