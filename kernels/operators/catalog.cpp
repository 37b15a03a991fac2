#include "kernels/operators/catalog.h"

#include <algorithm>

namespace samebits::operators {
namespace {

// Of two floating-point formats.
Storage wider(std::optional<Storage> a, Storage b) {
  if (!a || a == b) return b;
  return std::min({*a, b, Storage::float32});
}

// PyTorch ranks tensors with dimensions over those without, and those over numbers.
struct Formats {
  std::optional<Storage> named;
  std::optional<Storage> tensors;
  std::optional<Storage> scalars;
  std::optional<Storage> half;
  bool number = false;

  void add(const Array& array) {
    if (!is_present(array) || !is_floating(array.storage)) return;
    std::optional<Storage>& rank = rank_of(array) == 0 ? scalars : tensors;
    rank = wider(rank, array.storage);
    if (width_of(array.storage) == 2) half = array.storage;
  }

  void add(const Argument& argument) {
    using Kind = Argument::Kind;
    if (argument.kind == Kind::real) number = true;
    if (argument.kind == Kind::array) add(*argument.arrays);
    if (argument.kind == Kind::storage && argument.name == std::string_view("dtype"))
      named = static_cast<Storage>(argument.integer);
    for (Index i = 0; argument.kind == Kind::arrays && i < argument.integer; ++i)
      add(argument.arrays[i]);
  }
};

}  // namespace

bool settle_format(Context& c, Typing typing) {
  Formats formats;
  for (const Argument& argument : c.arguments()) formats.add(argument);
  std::optional<Storage> storage =
      formats.named ? formats.named : (formats.tensors ? formats.tensors : formats.scalars);
  if (!storage && (typing == Typing::floating || (typing == Typing::promoted && formats.number)))
    storage = c.default_float();
  if (!storage || !is_floating(*storage)) return false;
  if (typing == Typing::uniform && formats.half) storage = formats.half;
  if (width_of(*storage) == 2) throw Unsupported(name_of(*storage));
  c.compute_in(*storage);
  return true;
}

const Kernels& kernels() {
  // Threads may outlive static destructors.
  static const Kernels* const all = [] {
    auto* const list = new Kernels;
    for (const auto family :
         {elementwise_kernels, reduction_kernels, product_kernels, convolution_kernels,
          normalisation_kernels, softmax_kernels, loss_kernels, scatter_kernels, pooling_kernels,
          resampling_kernels, random_kernels, range_kernels, optimizer_kernels}) {
      std::ranges::move(family(), std::back_inserter(*list));
    }
    return list;
  }();
  return *all;
}

void run(const Request& request, Device& device, Reply& reply) {
  const Kernel& kernel = kernels().at(static_cast<std::size_t>(request.kernel));
  Context c(request, device, reply);
  // A sum that names an integer dtype converts its terms first, so floats do no harm.
  if (kernel.typing != Typing::own && !settle_format(c, kernel.typing))
    return c.leave_to_library(c.has("dtype") ? Reply::Outcome::moves : Reply::Outcome::exact);
  kernel.run(c);
}

}  // namespace samebits::operators
