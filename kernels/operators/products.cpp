// The matmul family. A product is complete before anything is added to it, so `addmm` has the bits
// of `mm` and then `add`, whichever PyTorch picks for a linear layer.
#include "kernels/operators/catalog.h"

namespace samebits::operators {
namespace {

const Array& factor(const Context& c, std::string_view name, int rank) {
  const Array& array = c.reals(name);
  require(rank_of(array) == rank, "'{}' must have {} dimensions, but has {}", name, rank,
          rank_of(array));
  return array;
}

// The last two dimensions are the matrix.
portable::Matrices matrices_of(const Array& array) {
  const int rank = rank_of(array);
  return {memory_of(array), walk_of(array, 0, rank - 2), walk_of(array, rank - 2, rank - 1),
          walk_of(array, rank - 1, rank)};
}

Array matrix_product(Context& c, const Array& a, const Array& b) {
  const int rank = rank_of(a);
  if (a.shape[rank - 1] != b.shape[rank - 2] ||
      part_of(a.shape, 0, rank - 2) != part_of(b.shape, 0, rank - 2)) {
    throw Error(fmt::format("the shapes {} and {} cannot be multiplied", text_of(a.shape),
                            text_of(b.shape)));
  }
  Dims shape = a.shape;
  shape[rank - 1] = b.shape[rank - 1];
  const Array out = c.allocate(shape);
  c.device().run(portable::Matmul{matrices_of(a), matrices_of(b), matrices_of(out)});
  return out;
}

Array vector_product(Context& c, std::string_view matrix) {
  const Array out =
      matrix_product(c, factor(c, matrix, 2), padded_with_ones(factor(c, "vec", 1), 0, 1));
  return reshaped(out, part_of(out.shape, 0, 1));
}

Array batch_product(Context& c) {
  return matrix_product(c, factor(c, "batch1", 3), factor(c, "batch2", 3));
}

// beta * self + alpha * product. With a beta of zero, `self` is not read.
void give_added(Context& c, const Array& product) {
  const Array addend = expanded(c.reals("self"), product.shape);
  const double alpha = c.real("alpha");
  const double beta = c.real("beta");
  if (beta == 0) {
    map_to(c, product, Formula::multiply, {product, alpha});
  } else {
    map_to(c, product, Formula::blend, {addend, beta, product, alpha});
  }
  c.give(product);
}

void dot(Context& c) {
  const Array& a = factor(c, "self", 1);
  const Array& b = factor(c, c.has("tensor") ? "tensor" : "other", 1);
  require(a.shape == b.shape, "the vectors have {} and {} elements", a.shape[0], b.shape[0]);
  c.give(reshaped(reduce(c, a, {axes_between(0, 1), Terms::products, b}), {}));
}

void add_summed_batches(Context& c) {
  const Array total = reduce(c, batch_product(c), {axes_between(0, 1)});
  give_added(c, reshaped(total, part_of(total.shape, 1)));
}

void add_outer_product(Context& c) {
  give_added(c, map(c, Formula::multiply,
                    {padded_with_ones(factor(c, "vec1", 1), 0, 1), factor(c, "vec2", 1)}));
}

}  // namespace

Kernels product_kernels() {
  constexpr Typing kTyping = Typing::uniform;
  return {
      {"mm", kTyping,
       [](Context& c) { c.give(matrix_product(c, factor(c, "self", 2), factor(c, "mat2", 2))); }},
      {"bmm", kTyping,
       [](Context& c) { c.give(matrix_product(c, factor(c, "self", 3), factor(c, "mat2", 3))); }},
      {"mv", kTyping, [](Context& c) { c.give(vector_product(c, "self")); }},
      {"addmm", kTyping,
       [](Context& c) {
         give_added(c, matrix_product(c, factor(c, "mat1", 2), factor(c, "mat2", 2)));
       }},
      {"baddbmm", kTyping, [](Context& c) { give_added(c, batch_product(c)); }},
      {"addmv", kTyping, [](Context& c) { give_added(c, vector_product(c, "mat")); }},
      {"addbmm", kTyping, add_summed_batches},
      {"addr", kTyping, add_outer_product},
      {"dot", kTyping, dot},
      {"vdot", kTyping, dot},
  };
}

}  // namespace samebits::operators
