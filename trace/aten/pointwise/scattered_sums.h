// Operators that add elements into a table, all under the rule scatter_add.
#pragma once

#include "trace/aten/pointwise/mapping.h"

namespace samebits::aten::pointwise {

// Also scatter and scatter_reduce, where they add.
void check_scatter_add(Binder& binder);
void check_index_add(Binder& binder);
void check_accumulating_put(Binder& binder, const Mapping& mapping);
void check_embedding_gradient(Binder& binder);
void check_embedding_bag(Binder& binder);

// The first positions of each dimension, which are all that a scatter reads of its source.
Tensor corner_of(const Tensor& tensor, const Shape& shape);

}  // namespace samebits::aten::pointwise
