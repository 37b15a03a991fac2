// The networks of `train_cnn` and `train_transformer`. Both read handwritten digits.
#pragma once

#include "core/inputs.h"
#include "suites/layers/program.h"

namespace samebits {

// One step's forward pass to the loss, and its backward pass. `weights` gains those that it lacks,
// freshly drawn. `images` is batch x 64.
Program model_step(std::string_view model, std::int64_t width, const Tensor& images,
                   const Tensor& labels, Tensors& weights, Random& random);

}  // namespace samebits
