// Other arrangements of a tensor's elements. Each throws Error if the tensor does not fit.
#pragma once

#include <vector>

#include "core/tensor.h"

namespace samebits {

// Dimension i of the view is dimension order[i] of the tensor.
Tensor permuted(const Tensor& tensor, const std::vector<std::size_t>& order);
// `count` positions from `first` along one dimension.
Tensor narrowed(const Tensor& tensor, std::size_t dim, std::size_t first, std::size_t count);
// By PyTorch's rule, with strides of zero.
Tensor broadcast(const Tensor& tensor, const Shape& shape);
// The same elements in the same logical order: a view where the strides allow one, else a copy.
Tensor reshaped(const Tensor& tensor, const Shape& shape);

}  // namespace samebits
