// Fingerprints a kernel on fixed probes, with the call's own shapes and strides.
#pragma once

#include "trace/causes/families.h"
#include "trace/examination.h"

namespace samebits::causes {

// Of its arguments and results.
std::size_t elements_of(const OperatorCall& call, const Results& results);

// The family's prints, and whether the kernel repeats itself. None for a call that is too large,
// or for a probe that the kernel refuses.
Facts prints_of(const Family& family, const OperatorCall& call, const Results& results,
                const Rerun& rerun);

// Whether PyTorch's own kernels on that device fuse a product with the sum that it enters.
bool fuses_products(const std::string& device, const Rerun& rerun);

}  // namespace samebits::causes
