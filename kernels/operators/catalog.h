// The operators that have a portable kernel, by ATen's names.
#pragma once

#include <functional>
#include <vector>

#include "kernels/operators/steps.h"

namespace samebits::operators {

// How the format of the arithmetic follows from the arguments. It must be float32 or float64.
enum class Typing : std::uint8_t {
  promoted,  // by PyTorch's promotion; integers alone are left to PyTorch
  floating,  // likewise, but integers give the default dtype
  uniform,   // all floating-point tensors have one format; integers alone are left to PyTorch
  own,       // the kernel sees to it
};

struct Kernel {
  // "add" also covers "add_" and every overload, unless an entry such as "add.Scalar" is closer.
  std::string_view name;
  Typing typing;
  std::function<void(Context&)> run;
};

using Kernels = std::vector<Kernel>;

// Sets the format of the arithmetic, or throws Unsupported. False if only integers take part.
bool settle_format(Context& c, Typing typing);

Kernels elementwise_kernels();
Kernels reduction_kernels();
Kernels product_kernels();
Kernels convolution_kernels();
Kernels normalisation_kernels();
Kernels softmax_kernels();
Kernels loss_kernels();
Kernels scatter_kernels();
Kernels pooling_kernels();
Kernels resampling_kernels();
Kernels random_kernels();
Kernels range_kernels();
Kernels optimizer_kernels();

// All of them. Plan::kernel is an index into it.
const Kernels& kernels();

Plan plan_for(const Signature& signature);
// Throws Error for a bad call, and Unsupported for a gap.
void run(const Request& request, Device& device, Reply& reply);

}  // namespace samebits::operators
