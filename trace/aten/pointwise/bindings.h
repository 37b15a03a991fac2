// Element-wise operators, copies and indexing.
#pragma once

#include "trace/aten/bindings.h"

namespace samebits::aten {
namespace pointwise {

void add_arithmetic(Bindings& bindings);
void add_comparisons(Bindings& bindings);
void add_copies(Bindings& bindings);
void add_indexing(Bindings& bindings);

}  // namespace pointwise

inline void add_pointwise_bindings(Bindings& bindings) {
  pointwise::add_arithmetic(bindings);
  pointwise::add_comparisons(bindings);
  pointwise::add_copies(bindings);
  pointwise::add_indexing(bindings);
}

}  // namespace samebits::aten
